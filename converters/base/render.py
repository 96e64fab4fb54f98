"""Rendering faces with exact labels. They come in pairs of one person, so that training can compare the two."""

import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from converters.base import shards
from converters.base.dice import Dice, ramp
from converters.base.expressions import BLINK, as_wink
from converters.base.label import RENDERS_IN_A_SHARD
from converters.base.modelled_heads import ModelledHeads
from converters.base.morphable import project
from converters.base.photo_heads import Heads, PhotoHeads
from converters.base.raster import Lamp, cover, indices, normals_and_areas, shade
from converters.base.samples import Samples
from converters.rigs.render import open_air
from edge.tracking.crop import CROP_METRES, Crop, cut
from edge.tracking.space import matching
from firmware_bridge.common.arrays import Image

RENDER_SIZE = 160
_DRAWN_SIZE = 240
_PAIRS = 4  # in a batch
_PHOTO_SHARE, _CLAY_SHARE = 0.58, 0.26  # the rest are MakeHuman heads
_FREE_PLACE = (0, 0, 0.82, 0)


class _Seeded(Dataset[Samples]):
    def __init__(self, make: Callable[[], Samples], count: int) -> None:
        self._make, self._seeds = make, torch.randint(2**62, (count,)).tolist()

    def __len__(self) -> int:
        return len(self._seeds)

    def __getitem__(self, index: int) -> Samples:
        torch.manual_seed(self._seeds[index])
        return self._make()


class Renderer:
    """It works on the CPU, whatever device trains."""

    def __init__(self, heads: PhotoHeads, modelled: ModelledHeads, photos: Samples, scenes: Tensor) -> None:
        self._heads, self._modelled, self._photos, self._scenes = heads, modelled, photos, scenes

    def render(self, count: int) -> Samples:
        """On every core. The same seed gives the same pictures, however many there are."""
        cores = torch.get_num_threads()
        batches = _Seeded(self._batch, math.ceil(count / (2 * _PAIRS)))
        return Samples.gather(DataLoader(batches, None, num_workers=cores if cores > 1 else 0), count + count % 2)

    def _batch(self) -> Samples:
        dice, kind = Dice(2 * _PAIRS), float(torch.rand(()))
        subjects = self._heads.subjects
        rows = subjects[dice.below(len(subjects))[::2]].repeat_interleave(2)
        if kind < _PHOTO_SHARE:
            return self._in_photos(rows, dice)
        if kind < _PHOTO_SHARE + _CLAY_SHARE:
            heads = self._heads.build(rows, dice.chance(1, 1, 1), clay=True)
        else:
            heads = self._modelled.build(_PAIRS, clay=bool(torch.rand(()) < 0.35))
        pose = _any_pose(dice) * dice.uniform(0.3, 0.9, 1)
        place = pose.new_tensor(_FREE_PLACE).repeat(dice.count, 1)
        return _photograph(heads, pose, place, self._backdrops(dice), dice.uniform(0.6, 0.93), dice)

    def _in_photos(self, rows: Tensor, dice: Dice) -> Samples:
        photo = self._photos[rows]
        # Half stay near the photo's pose, among its own hair and background.
        free = dice.chance(0.5, 1)
        pose = torch.lerp(photo.pose + dice.normal(0.04, 2), _any_pose(dice), free)
        place = torch.lerp(photo.place, photo.place.new_tensor(_FREE_PLACE), free)
        heads = self._heads.build(rows, free[..., None])
        backdrops = [
            scene if away else cv2.resize(own.numpy(), (_DRAWN_SIZE, _DRAWN_SIZE))
            for scene, away, own in zip(self._backdrops(dice), free, heads.textures, strict=True)
        ]
        relit = free[:, 0].maximum(dice.chance(0.3)) * dice.uniform(0.1, 0.85)
        samples = _photograph(heads, pose, place, backdrops, relit, dice)
        samples.photo_like.fill_(True)
        # On photos the peer reads shut lids as a glance down and a squint. Agreeing hides which pictures are renders.
        shut = ramp(samples.expression[:, BLINK], 0.15, 1)
        for pattern, level in (("eyeLookDown", 0.65), ("eyeSquint", 0.35)):
            channels = matching(pattern)
            samples.expression[:, channels] = samples.expression[:, channels].maximum(level * shut)
            samples.expression_trust[:, channels] = samples.expression_trust[:, BLINK] * 0.6
        # A person's full cheeks or tongue are far smaller than a rig's can be.
        plain = matching("cheekPuff|tongueOut")
        samples.expression[:, plain] = 1 - (1 - samples.expression[:, plain]).square()
        return samples

    def _backdrops(self, dice: Dice) -> list[Image]:
        scenes, size = self._scenes[dice.below(len(self._scenes))].permute(0, 2, 3, 1), self._scenes.shape[2]
        views = torch.cat([dice.uniform(0.25, 0.75, 2), dice.uniform(0, 0.95, 1).square()], 1) * size
        return [
            cut(scene.contiguous().numpy(), Crop(x, y, side, 0), _DRAWN_SIZE, _DRAWN_SIZE)
            for scene, (x, y, side) in zip(scenes, views.tolist(), strict=True)
        ]


def _any_pose(dice: Dice) -> Tensor:
    pose = dice.normal(1, 2) * (1 + 0.75 * dice.chance(0.15, 1))
    return torch.stack([(pose[:, 0] * 0.44).clamp(-1.45, 1.45), (pose[:, 1] * 0.24).clamp(-0.8, 0.8)], 1)


def _lamps(strength: Tensor, dice: Dice) -> list[Lamp]:
    direction = functional.normalize(dice.normal(0.6, 3) + torch.tensor([0, 0.35, 0.7]))
    halfway = functional.normalize(direction + torch.tensor([0, 0, 1]))
    gloss, softness = strength * dice.uniform(-0.1, 0.2).clamp(min=0), dice.uniform(-0.5, 1.3).clamp(0, 1)
    finishes = torch.stack([strength, gloss, dice.uniform(10, 40), dice.uniform(0, 0.25), softness], 1)
    return [Lamp(a.numpy(), b.numpy(), *rest) for a, b, rest in zip(direction, halfway, finishes.tolist(), strict=True)]


def _photograph(heads: Heads, pose: Tensor, place: Tensor, pictures: list[Image], relit: Tensor, dice: Dice) -> Samples:
    distance = 1 / dice.uniform(1 / 200, 1 / 35, 1)  # centimetres
    lamps, hollows = _lamps(relit, dice), (relit * dice.uniform(-0.3, 1.6)).clamp(0, 1).tolist()
    pixel_metres = (CROP_METRES / place[:, 2] / _DRAWN_SIZE).tolist()
    surface = heads.surface
    normals = normals_and_areas(surface.points, surface.triangles)[0]
    columns = (project(surface.points, pose, place, distance), normals, surface.uv, surface.gain, surface.paint)
    layers = [indices(triangles) for triangles in (surface.triangles, heads.veil) if triangles is not None]
    for row, picture in enumerate(pictures):
        points, facing, uv, gain, paint, texture = (
            column[row].contiguous().numpy() for column in (*columns, heads.textures)
        )
        coverages = [cover(points, triangles, _DRAWN_SIZE) for triangles in layers]
        depth = coverages[0].depth
        air = 1 + hollows[row] * (open_air(depth / 100, pixel_metres[row]) - 1)
        for seen, triangles in zip(coverages, layers, strict=True):
            shade(picture, seen, depth, triangles, facing, uv, gain, paint, texture, lamps[row], air)
    small = [cv2.resize(picture, (RENDER_SIZE, RENDER_SIZE), interpolation=cv2.INTER_AREA) for picture in pictures]
    # Drawn edges are sharper than a photo's skin, which would give renders away.
    for picture, softness in zip(small, dice.uniform(-0.4, 0.4).tolist(), strict=True):
        cv2.addWeighted(picture, 1 - softness, cv2.blur(picture, (3, 3)), softness, 0, picture)

    trust = ramp(pose[:, :1].abs(), 1.5, 0.9) * torch.ones_like(heads.expression)
    # A shut lid hides gaze and squint.
    trust[:, matching("eyeLook|eyeSquint")] *= ramp(heads.expression[:, BLINK], 0.7, 0.3).repeat(1, 5)
    # Lids drop with the gaze, which ARKit and the peer both report as part of a blink.
    expression = heads.expression.clone()
    expression[:, BLINK] += (1 - expression[:, BLINK]) * 0.4 * expression[:, matching("eyeLookDown")].square()
    expression[:, BLINK] = as_wink(expression[:, BLINK])
    return Samples(
        image=torch.from_numpy(np.stack(small)).permute(0, 3, 1, 2),
        expression=expression,
        expression_trust=trust,
        pose=pose,
        place=place,
        landmarks=project(heads.landmarks, pose, place, distance)[..., :2],
        identity=heads.identity,
        shape_trust=pose.new_tensor([1, 1] if heads.on_model else [0.3, 0]).repeat(dice.count, 1),
        photo_like=torch.zeros(dice.count, dtype=torch.bool),
    )


def render_shards(renderer: Renderer, folder: Path, count: int) -> None:
    def make(items: range) -> shards.Columns:
        torch.manual_seed(items.start)
        return {name: column.numpy() for name, column in vars(renderer.render(len(items))).items()}

    shards.fill(folder, count + count % 2, RENDERS_IN_A_SHARD, make)

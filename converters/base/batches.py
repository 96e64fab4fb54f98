"""Training batches for the base model: faces in pairs, then crops with no face in place."""

from dataclasses import dataclass

import torch
from torch import Tensor

from converters.base import occluders
from converters.base.camera import degrade, recolour, sharpness
from converters.base.decoys import DECOY_SPAN
from converters.base.dice import Dice, ramp
from converters.base.expressions import BLINK
from converters.base.samples import Samples
from converters.base.views import grid_of, into_crop, look_up
from edge.tracking.crop import CROP_PIXELS
from edge.tracking.space import MIRROR, matching

# The iBUG point that each one becomes in a mirror.
_MIRRORED_MARKS = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
]  # fmt: skip


def _winking(samples: Samples) -> Tensor:
    return ramp(samples.expression[:, BLINK].diff().abs()[:, 0], 0.6, 0.9)


@dataclass(frozen=True)
class Batch:
    faces: Samples  # prepared, with labels in each crop's frame; place holds the logarithm of the size
    absent: Tensor  # prepared crops with no face in place

    @property
    def inputs(self) -> Tensor:
        return torch.cat([self.faces.image, self.absent])


class Batches:
    def __init__(self, photos: Samples, grafts: Samples, renders: Samples, scenes: Tensor, decoys: Tensor) -> None:
        self._photos, self._grafts, self._renders, self._scenes = photos, grafts, renders, scenes
        self._decoys, self._device = decoys, scenes.device
        self._mirror, self._marks, self._mouth = (
            torch.tensor(index, device=self._device)
            for index in (MIRROR, _MIRRORED_MARKS, matching("jaw|mouth|tongue|cheekPuff"))
        )
        # Photos with a rare expression are drawn more often, and so are sharp and frontal ones, whose labels are best.
        strong = ramp(photos.expression, 0.25, 0.7) * (photos.expression_trust > 0.25)
        strong = torch.cat([strong, _winking(photos)[:, None]], 1)
        rarity = (strong / (strong.mean(0) + 0.004)).amax(1)
        self._odds = (0.4 + 0.6 * photos.shape_trust[:, 0]) * (1 + rarity / 8).sqrt()
        detail = torch.cat([sharpness(images) for images in torch.split(photos.image, 512)])
        self._odds *= (0.5 + detail.argsort().argsort() / len(detail)) * (1 + ramp(photos.pose[:, 0].abs(), 0.8, 0.4))
        # So are the renders that stand in for real winks and puffs.
        rare = _winking(renders).maximum(ramp(renders.expression[:, matching("cheekPuff")].amin(1), 0.4, 0.8))
        self._render_odds = 1 + 1.5 * (rare * renders.photo_like).view(-1, 2).sum(1)

    def draw(self, size: int) -> Batch:
        def dice(share: float) -> Dice:
            return Dice(max(round(size * share), 1), self._device)

        first_render = dice(0.215).pick(self._render_odds) * 2
        parts = [
            self._crop(self._photos[dice(0.21).pick(self._odds).repeat_interleave(2)]),
            self._crop(self._grafts[dice(0.045).below(len(self._grafts)).repeat_interleave(2)]),
            self._crop(self._renders[torch.stack([first_render, first_render + 1], 1).flatten()]),
        ]
        faces = self.flip(Samples.join(parts))
        image = faces.image
        for start in (0, 1):  # both of a pair wear glasses, though not the same
            rows = slice(start, None, 14)
            reflected = self._scene(len(image[rows]))
            known = faces.shape_trust[rows, :1, None, None] > 0
            with_glasses = occluders.add_glasses(image[rows], faces.landmarks[rows], faces.pose[rows], reflected)
            image[rows] = torch.where(known, with_glasses, image[rows])
        rows = slice(2, None, 15)
        image[rows], hidden = occluders.add_hand(image[rows], faces.landmarks[rows], self._scene(len(image[rows])))
        # A hidden mouth is taught as resting, not guessed at.
        faces.expression[rows, self._mouth] *= ramp(hidden[:, 48:].mean(1, keepdim=True), 0.9, 0.5)
        faces.expression_trust[rows] *= ramp(hidden[:, 36:48].mean(1, keepdim=True), 0.6, 0.2)
        absent = [recolour(self._scene(dice(0.03).count)), self._decoy(dice(0.03)), self._misplaced(dice(0.01))]
        inputs = degrade(torch.cat([image, *absent]))
        faces.image = inputs[: len(faces)]
        return Batch(faces, inputs[len(faces) :])

    def photos(self, count: int) -> Samples:
        """Crops from 0 to 1 of photos with known landmarks, with nothing added."""
        return self._crop(self._photos[Dice(count, self._device).pick(self._odds * self._photos.shape_trust[:, 1])])

    def _scene(self, count: int) -> Tensor:
        dice = Dice(count, self._device)
        # Some are nearly blank and some run off the picture, or either would be taken for a sign of a face.
        view = torch.cat([dice.uniform(-1, 1, 2), dice.uniform(0.2, 1.05, 1).square(), dice.normal(0.4, 1)], 1)
        return look_up(self._scenes[dice.below(len(self._scenes))] / 255, grid_of(view, CROP_PIXELS, CROP_PIXELS))

    def _decoy(self, dice: Dice) -> Tensor:
        view = dice.normal(0.05, 4)
        view[:, 2] += 1 / DECOY_SPAN
        return look_up(self._decoys[dice.below(len(self._decoys))] / 255, grid_of(view, CROP_PIXELS, CROP_PIXELS))

    def _misplaced(self, dice: Dice) -> Tensor:
        """Parts of faces, on which a drifting crop must let go."""
        photos, direction = self._photos[dice.pick(self._odds)], dice.uniform(0, 6.3, 1)
        away = torch.cat([direction.cos(), direction.sin()], 1) * dice.uniform(0.45, 0.9, 1)
        half = photos.place[:, 2:3]
        view = torch.cat([photos.place[:, :2] + away * half, half * dice.uniform(0.2, 0.5, 1), dice.normal(1, 1)], 1)
        return look_up(photos.image / 255, grid_of(view, CROP_PIXELS, CROP_PIXELS))

    def _crop(self, samples: Samples) -> Samples:
        """Most crops are as good as tracking gives; some as rough as a detection or a quick move."""
        dice, (x, y, half, roll) = Dice(len(samples), self._device), samples.place.unbind(1)
        error = dice.normal(0.8, 4) * (1 + 4.5 * dice.chance(0.16, 1) * dice.uniform(0.3, 1, 1))
        view = torch.stack(
            [x + 0.045 * half * error[:, 0], y + 0.045 * half * error[:, 1], half * (0.045 * error[:, 2]).exp(),
             roll + 0.065 * error[:, 3]], 1,
        )  # fmt: skip
        grid = grid_of(view, CROP_PIXELS, CROP_PIXELS)
        # Beyond the photo's edge: its last pixel, as at a frame's edge, or its mirror image, more like real context.
        grid.addcmul_(grid.clamp(-1, 1).sub_(grid), 2 * dice.chance(0.5, 1, 1, 1))
        image = look_up(samples.image.float(), grid).div_(255)
        centre = into_crop(samples.place[:, None, :2], view)[:, 0]
        samples.place = torch.cat([centre, (half / view[:, 2]).log()[:, None], (roll - view[:, 3])[:, None]], 1)
        samples.image, samples.landmarks = image, into_crop(samples.landmarks, view)
        return samples

    def flip(self, faces: Samples) -> Samples:
        flipped = Dice(len(faces) // 2, self._device).chance(0.5, 1).repeat_interleave(2, 0) > 0
        sign = 1 - 2.0 * flipped
        faces.image = torch.where(flipped[..., None, None], faces.image.flip(3), faces.image)
        faces.expression = torch.where(flipped, faces.expression[:, self._mirror], faces.expression)
        faces.expression_trust = torch.where(flipped, faces.expression_trust[:, self._mirror], faces.expression_trust)
        faces.landmarks = torch.where(flipped[..., None], faces.landmarks[:, self._marks], faces.landmarks)
        for signed in (faces.landmarks[..., 0], faces.pose[:, :1], faces.place[:, ::3]):
            signed *= sign
        faces.identity = faces.identity.masked_fill(flipped, torch.nan)  # the 3DMM's identities have no mirror image
        return faces

"""Training batches for the detector: faces of all sizes pasted into scenes."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from converters.base.camera import degrade, recolour
from converters.base.dice import Dice, ramp
from converters.base.samples import Samples
from converters.base.views import grid_of, into_crop, look_up, out_of_crop
from edge.tracking.detector import CELL, HEIGHT, UNIT, WIDTH

# Crop sizes in pixels, the photo size that avoids aliasing there, and the odds of a face. Large ones go on first.
_LAYERS = ((70, 250, 192, 0.55), (34, 80, 96, 0.5), (17, 38, 48, 0.5), (17, 45, 48, 0.3))


@dataclass(frozen=True)
class Collage:
    inputs: Tensor
    nearness: Tensor  # (n, rows, columns): 1 in a cell that should fire, 0 where none should, between: either
    box: Tensor
    box_trust: Tensor


class Collages:
    def __init__(self, photos: Samples, scenes: Tensor) -> None:
        self._photos, self._scenes = photos, scenes
        # Photos that show the whole head and shoulders are few, and closest to what a camera sees.
        self._odds = 1 + 25.0 * (photos.place[:, 2] < 0.6)

    def draw(self, size: int) -> Collage:
        dice = Dice(size, self._scenes.device)
        whole = torch.eye(4, device=dice.device)[2:3]
        pixels = grid_of(whole, HEIGHT, WIDTH).view(1, -1, 2)
        cells = grid_of(whole, HEIGHT // CELL, WIDTH // CELL).view(1, -1, 2)
        view = torch.cat([dice.uniform(-0.5, 0.5, 2), dice.uniform(0.4, 1.9, 1), dice.normal(0.1, 1)], 1)
        image = look_up(self._scenes[dice.below(len(self._scenes))] / 255, grid_of(view, HEIGHT, WIDTH), "reflection")
        image = recolour(image)
        nearness = torch.zeros(size, cells.shape[1], device=dice.device)
        box, box_trust = nearness.new_zeros(*nearness.shape, 4), torch.zeros_like(nearness)
        for smallest, largest, resolution, odds in _LAYERS:
            photo, is_face = self._photos[dice.pick(self._odds)], dice.chance(odds, 1)
            # Scenes are pasted the same way, so that a pasted edge is no sign of a face.
            source = torch.lerp(
                self._scenes[dice.below(len(self._scenes))] / 255, photo.image / 255, is_face[..., None, None]
            )
            source = functional.interpolate(source, resolution if resolution > 96 else resolution * 4 // 3, mode="area")
            half = dice.uniform(math.log(smallest), math.log(largest), 1).exp() / WIDTH
            reach = (torch.cat([torch.ones_like(half), torch.full_like(half, HEIGHT / WIDTH)], 1) - 0.6 * half).clamp(
                min=0.1
            )
            roll = dice.normal(0.17, 1) * (1 + 2 * dice.chance(0.15, 1))
            place = torch.cat([dice.uniform(-1, 1, 2) * reach, half, roll], 1)
            flip = 1 - 2 * dice.chance(0.5, 1, 1)
            local = into_crop(pixels, place)
            local[..., :1] *= flip
            at = out_of_crop(local, photo.place)
            edge = torch.lerp(at.abs().amax(2), at.norm(dim=2), dice.uniform(0, 0.8, 1))
            extent = 1.05 + dice.chance(0.15, 1) * dice.uniform(0, 1, 1)  # as when a face fills a picture
            alpha = ramp(edge, extent, extent - dice.uniform(0.02, 0.3, 1)) * is_face.maximum(dice.chance(0.4, 1))
            patch = look_up(source, at.view(size, HEIGHT, WIDTH, 2)) * dice.normal(0.3, 1, 1, 1).exp()
            alpha = alpha.view(size, 1, HEIGHT, WIDTH)
            image = torch.lerp(image, patch, alpha)

            buried = functional.avg_pool2d(alpha, CELL).flatten(1) > 0.3
            nearness = torch.where(buried, nearness.clamp(max=0.5), nearness)
            offset = (place[:, None, :2] - cells) * (WIDTH / 2 / CELL)
            distance = offset.abs().amax(2) / (half * WIDTH / CELL * 0.1).clamp(min=0.55)
            near = ramp(distance, 2.2, 1) * is_face
            shape = torch.cat([(half * WIDTH / UNIT).log(), roll], 1)[:, None].expand_as(offset)
            box = torch.where(near[..., None] > 0, torch.cat([offset, shape], 2), box)
            box_trust = torch.where(near > 0, (near > 0.4) * (0.1 + 0.9 * photo.shape_trust[:, :1]), box_trust)
            nearness = nearness.maximum(near)
        return Collage(degrade(image, (1, 1, 0.75, 1, 1)), nearness, box, box_trust)


def detector_loss(outputs: dict[str, Tensor], collage: Collage) -> dict[str, Tensor]:
    score, positive, negative = outputs["score"].flatten(1), collage.nearness == 1, collage.nearness == 0
    missed = functional.softplus(-score) * (-score).sigmoid() * positive
    false = functional.softplus(score) * score.sigmoid() * negative
    box_error = functional.smooth_l1_loss(outputs["box"].flatten(1, 2), collage.box, reduction="none", beta=0.05)
    box_error = box_error[..., :2].sum(2) / collage.box[..., 2].exp() * 0.5 + box_error[..., 2:].sum(2)
    return {
        "score": (missed.sum() + false.sum()) / (positive.sum() + 1),
        "box": (box_error * collage.box_trust).sum() / (collage.box_trust.sum() + 1),
    }

"""The 3D morphable model, ICT-FaceKit, and the conventions for posing a head.

Heads are in centimetres: +X the subject's left, +Y up, +Z out of the face. Pictures run from −1 to 1, y down.
A place is a crop in a picture: x, y, half its width, and its anticlockwise roll in radians.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edge.tracking.crop import CROP_METRES

IDENTITIES = 40  # fitted and rendered; the rest move the skin by under 0.1 mm on average
LEVEL = 0.07  # radians; the 3DMM at rest looks up this much beside a level head
HALF_CROP = CROP_METRES * 50  # centimetres
_STEADY = [0, 2, 14, 16, 27, 30, 33, 36, 39, 42, 45, 48, 54]  # landmarks that set a head's middle and size
_STEADY_RADIUS = 6.06  # their root mean square distance from their mean, on the mean head
_PIVOT = (0.0, -1.65, -0.4)  # the crop's middle, from their mean


class Morphable:
    def __init__(self, data: Path) -> None:
        with np.load(data / "train/ict_facekit.npz") as file:
            self.neutral = torch.tensor(file["neutral"])
            self.identity = torch.tensor(file["identity"][:IDENTITIES]).float()
            self.expression = torch.tensor(file["expression"]).float()
            self.triangles = torch.tensor(file["triangles"]).long()
            self.landmarks = torch.tensor(file["landmarks68"]).long()
            starts = file["part_vertex_start"].tolist()
            self.parts = {name: slice(*starts[index : index + 2]) for index, name in enumerate(file["part_names"])}


def blend(weights: Tensor, deltas: Tensor) -> Tensor:
    return (weights @ deltas.flatten(1)).view(len(weights), -1, 3)


def pivot_and_size(landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """The crop's middle (n, 1, 3) and the size against the mean head (n, 1, 1), from a resting face's 68 points."""
    steady = landmarks[:, _STEADY]
    middle = steady.mean(1, keepdim=True)
    size = (steady - middle).square().sum(2, keepdim=True).mean(1, keepdim=True).sqrt() / _STEADY_RADIUS
    return middle + size * landmarks.new_tensor(_PIVOT), size


def rotation(yaw: Tensor, pitch: Tensor, roll: Tensor) -> Tensor:
    """Head to camera. Roll comes last, so that turning the picture only adds to it."""
    zero, one = torch.zeros_like(yaw), torch.ones_like(yaw)

    def matrix(*entries: Tensor) -> Tensor:
        return torch.stack(entries, -1).view(-1, 3, 3)

    return (
        matrix(roll.cos(), -roll.sin(), zero, roll.sin(), roll.cos(), zero, zero, zero, one)
        @ matrix(yaw.cos(), zero, yaw.sin(), zero, one, zero, -yaw.sin(), zero, yaw.cos())
        @ matrix(one, zero, zero, zero, pitch.cos(), pitch.sin(), zero, -pitch.sin(), pitch.cos())
    )


def angles(turn: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The inverse of `rotation`."""
    return -turn[:, 2, 0].asin(), torch.atan2(-turn[:, 2, 1], turn[:, 2, 2]), torch.atan2(turn[:, 1, 0], turn[:, 0, 0])


def project(points: Tensor, pose: Tensor, place: Tensor, distance: Tensor | float = 1e6) -> Tensor:
    """Points about the pivot of a mean-sized head, as picture x, y and centimetres towards the camera."""
    turned = points @ rotation(pose[:, 0], pose[:, 1], place[:, 3]).mT
    scale = place[:, 2, None] / HALF_CROP / (1 - turned[..., 2] / distance)
    x, y = place[:, 0, None] + turned[..., 0] * scale, place[:, 1, None] - turned[..., 1] * scale
    return torch.stack([x, y, turned[..., 2]], -1)

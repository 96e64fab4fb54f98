"""Looking at pictures through crops, on the training device."""

import torch
from torch import Tensor
from torch.nn import functional


def look_up(images: Tensor, positions: Tensor, padding: str = "border") -> Tensor:
    """Colours (n, c, ...) at picture positions (n, ..., 2)."""
    grid = positions if positions.ndim == 4 else positions[:, None]
    colours = functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
    return colours if positions.ndim == 4 else colours[:, :, 0]


def grid_of(place: Tensor, height: int, width: int) -> Tensor:
    """The picture position (n, height, width, 2) of each pixel of the crop at `place`."""
    right = (torch.arange(width, device=place.device) * 2 + 1 - width) / width
    down = ((torch.arange(height, device=place.device) * 2 + 1 - height) / width)[:, None]
    x, y, half, roll = place[:, :, None, None].unbind(1)
    cos, sin = roll.cos() * half, roll.sin() * half
    return torch.stack([(x + cos * right) + sin * down, (y - sin * right) + cos * down], -1)


def into_crop(points: Tensor, place: Tensor) -> Tensor:
    """Picture positions (n, m, 2) in the frame of the crop at `place`."""
    x, y, half, roll = place[:, :, None].unbind(1)
    cos, sin, right, down = roll.cos() / half, roll.sin() / half, points[..., 0] - x, points[..., 1] - y
    return torch.stack([cos * right - sin * down, sin * right + cos * down], -1)


def out_of_crop(points: Tensor, place: Tensor) -> Tensor:
    """The inverse of `into_crop`."""
    x, y, half, roll = place[:, :, None].unbind(1)
    cos, sin, (right, down) = roll.cos() * half, roll.sin() * half, points.unbind(2)
    return torch.stack([x + cos * right + sin * down, y - sin * right + cos * down], -1)

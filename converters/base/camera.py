"""What poor light, cheap cameras and compression do to a picture. Pictures are floats from 0 to 1."""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from converters.base.dice import Dice, ramp
from edge.tracking.crop import CONTRAST, NOISE_FLOOR

# One in so many pictures is taken at each share of full resolution. The count is odd, so a pair's two differ.
_RESOLUTIONS = (1, 0.5, 1, 0.75, 1, 0.375, 1, 0.625, 1, 1, 0.28, 1, 1)


def degrade(image: Tensor, resolutions: tuple[float, ...] = _RESOLUTIONS) -> Tensor:
    """The int8 input of a model, as floats."""
    dice, (height, width) = Dice(len(image), image.device), image.shape[2:]
    grey_weights = (dice.normal(0.6, 3, 1, 1) + torch.arange(3, device=image.device)[:, None, None] * 0.7).softmax(1)
    grey = (image * grey_weights).sum(1, keepdim=True)
    colourful = 1 - dice.chance(0.17, 1, 1, 1)
    image = torch.lerp(grey, image, dice.uniform(0.5, 1.3, 1, 1, 1) * colourful).clamp_(1e-3)

    field = functional.interpolate(dice.normal(1, 1, 3, 3), (height, width), mode="bilinear")
    shadow = ramp(field, 0, dice.uniform(0.03, 1, 1, 1, 1)) * dice.uniform(0, 1.3, 1, 1, 1) * dice.chance(0.2, 1, 1, 1)
    dim = dice.chance(0.2, 1, 1, 1) * dice.uniform(0, 1.7, 1, 1, 1)
    exposure = dice.normal(0.22, 1, 1, 1) - dim + dice.normal(0.07, 3, 1, 1) * colourful
    light = field * dice.normal(0.2, 1, 1, 1) - shadow
    image = image.log_().mul_(dice.normal(0.2, 1, 1, 1).exp()).add_(light).add_(exposure).exp_().clamp_(max=1)

    noise = dice.uniform(0, 1, 1, 1, 1).pow(2) * 0.035 * (1 - 0.35 * dim)
    for start, share in enumerate(resolutions[: len(image)]):
        rows = slice(start, None, len(resolutions))
        part, size = image[rows], (round(height * share / 8) * 8, round(width * share / 8) * 8)
        if share < 1:
            part = functional.interpolate(part, size, mode="area")
        elif start % 8 == 0:
            softness = Dice(len(part), image.device).uniform(-1.3, 0.8, 1, 1, 1)
            part = torch.lerp(part, functional.avg_pool2d(part, 3, 1, 1, count_include_pad=False), softness)
        grain = torch.randn_like(part)
        part = part + torch.lerp(grain[:, :1], grain, colourful[rows] * 0.8) * noise[rows]
        if start % 3 == 0:
            part = _compress(part, Dice(len(part), image.device).uniform(0.005, 0.05, 1, 1, 1, 1, 1))
        image[rows] = functional.interpolate(part, (height, width), mode="bilinear") if share < 1 else part
    return prepare(image.mul_(255).round_().clamp_(0, 255))


def recolour(image: Tensor) -> Tensor:
    """Some pictures in other colours or as negatives, so that few scenes serve as many."""
    dice = Dice(len(image), image.device)
    image = torch.lerp(image, image.flip(1), dice.chance(0.25, 1, 1, 1))
    return torch.lerp(image, 1 - image, dice.chance(0.12, 1, 1, 1))


def sharpness(photos: Tensor) -> Tensor:
    """Fine detail against contrast, in the middle of each photo from 0 to 255."""
    quarter = photos.shape[2] // 4
    middle = photos[:, 1, quarter:-quarter, quarter:-quarter].float()
    return middle.diff(n=2, dim=1).abs().mean((1, 2)) / (middle.std((1, 2)) + 5)


@cache
def _cosines(device: torch.device) -> tuple[Tensor, Tensor]:
    index = torch.arange(8.0, device=device)
    basis = (math.pi / 8 * index[:, None] * (index + 0.5)).cos() / 2
    basis[0] /= math.sqrt(2)
    return torch.kron(basis, basis), 1 + 0.35 * (index[:, None] + index).flatten()


def _compress(image: Tensor, step: Tensor) -> Tensor:
    """Blocks and ringing, as from JPEG or video."""
    basis, coarseness = _cosines(image.device)
    blocks = image.reshape(len(image), 3, image.shape[2] // 8, 8, -1, 8).transpose(3, 4).flatten(4)
    step = step[..., 0] * coarseness
    restored = ((blocks @ basis.T / step).round() * step) @ basis
    return restored.view(*blocks.shape[:4], 8, 8).transpose(3, 4).reshape(image.shape)


def prepare(image: Tensor) -> Tensor:
    """`edge.tracking.crop.prepare` for a batch of pictures from 0 to 255."""
    height, width = image.shape[2:]
    middle = image[:, :, height // 6 : height - height // 6, width // 6 : width - width // 6]
    mean = middle.mean((1, 2, 3), keepdim=True)
    deviation = (middle - mean).square_().mean((1, 2, 3), keepdim=True).sqrt()
    return (image - mean).mul_(CONTRAST / (deviation + NOISE_FLOOR)).clamp_(-128, 127)

"""Things in front of a face, drawn over crops: glasses, hands and other objects."""

import torch
from torch import Tensor

from converters.base.dice import Dice, ramp
from converters.base.views import grid_of, into_crop, look_up


def _pixels(image: Tensor) -> Tensor:
    size = image.shape[2]
    return grid_of(torch.eye(4, device=image.device)[2:3], size, size)


def add_glasses(image: Tensor, landmarks: Tensor, pose: Tensor, reflected: Tensor) -> Tensor:
    dice, size = Dice(len(image), image.device), image.shape[2]

    def uniform(low: float, high: float) -> Tensor:
        return dice.uniform(low, high, 1, 1, 1)

    right_eye, left_eye = landmarks[:, 36:40:3].mean(1), landmarks[:, 42:46:3].mean(1)
    across, down = (left_eye - right_eye).unbind(1)
    apart = across.hypot(down).clamp(min=0.1)
    # Lenses stand off the eyes, so they slide across them as the head turns.
    middle = (left_eye + right_eye) / 2 + 0.2 * torch.stack([pose[:, 0].sin(), -pose[:, 1].sin()], 1)
    place = torch.stack([*middle.unbind(1), apart, torch.atan2(-down, across)], 1)
    x, y = into_crop(_pixels(image).view(1, -1, 2), place).view(-1, 1, size, size, 2).unbind(4)
    y = y * pose[:, 0, None, None, None].cos().clamp(min=0.3) - uniform(-0.02, 0.18)
    width, height, power = uniform(0.36, 0.45), uniform(0.18, 0.36), uniform(2.2, 5)
    radius = (((x.abs() - 0.53) / width).abs().pow(power) + (y / height).abs().pow(power)).pow(1 / power)
    thickness = uniform(0.08, 0.24).square() * (1 - uniform(0, 0.9) * ramp(y, -0.1, 0.1))
    bar = torch.where((radius > 1) & (x.abs() < 1.15), (y + 0.45 * height).abs(), 1)
    frame = ramp(torch.minimum((radius - 1).abs() * height, bar) - thickness, 0.02, -0.005)
    glare = ramp(reflected, uniform(0.3, 0.9), 1.0) * uniform(-0.3, 0.7).clamp(min=0)
    brightness = image.mean((1, 2, 3), keepdim=True)
    image = torch.lerp(image, image * uniform(0.7, 1.05) + glare * brightness * 1.5, ramp(radius, 1.02, 0.95))
    return torch.lerp(image, (uniform(0, 1).pow(4) * 1.8 * brightness * dice.uniform(0.7, 1.1, 3, 1, 1)), frame)


def add_hand(image: Tensor, landmarks: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
    """Fingers in the face's own colour, or a piece of a scene. Also returns how hidden each landmark is."""
    dice, size = Dice(len(image), image.device), image.shape[2]

    def uniform(low: float, high: float) -> Tensor:
        return dice.uniform(low, high, 1, 1, 1)

    over_mouth = landmarks[:, 51] + dice.normal(0.17, 2)
    centre = torch.lerp(dice.uniform(-1, 1, 2), over_mouth, dice.chance(0.45, 1))
    place = torch.cat([centre, dice.uniform(0.8, 1.3, 1), dice.uniform(-3.4, 0.3, 1)], 1)
    along, across = into_crop(_pixels(image).view(1, -1, 2), place).view(-1, 1, size, size, 2).unbind(4)
    finger, fingers = uniform(0.15, 0.21), uniform(1.5, 6).floor().clamp(max=4)
    position = across / finger + fingers / 2
    offset = (position % 1 * 2 - 1).square()
    tip = -uniform(0.2, 0.6) + 0.05 * (position.floor() - 1.5).square() + 0.08 * offset
    split = ramp(along, uniform(0.3, 0.9), 0.1)
    inside = ramp(along - tip, 0, 0.03) * ramp((position - fingers / 2).abs() - fingers / 2, 0.08, -0.05)
    inside = inside * (1 - split * ramp(offset, uniform(0.6, 2.5), 2.6).gt(0))
    skin = look_up(image, (landmarks[:, 2:15:12] + landmarks[:, 29:30]) / 2).mean(2)[..., None, None]
    shade = uniform(0.8, 1.3) * (1 - uniform(0.2, 0.7) * offset.square() * split) * (0.85 + 0.3 * scene[:, 1:2])
    cover = torch.lerp(skin * shade, scene, dice.chance(0.35, 1, 1, 1))
    return torch.lerp(image, cover, inside), look_up(inside, landmarks)[:, 0]

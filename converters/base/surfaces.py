"""Parts of a head that a photo cannot supply: eyeballs that turn and a tongue that comes out."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from converters.base.dice import Dice, ramp
from converters.base.morphable import rotation

_SEGMENTS = 20
_EYE_RINGS = (0, 5, 7.5, 9.5, 13, 17, 20, 22, 24.5, 30, 38, 47, 57, 68, 80, 95, 115)  # degrees from the gaze
_EYE_RADIUS = 1.5  # centimetres
_IRISES = ((0.04, 0.06, 0.1), (0.06, 0.1, 0.18), (0.1, 0.2, 0.33), (0.2, 0.32, 0.3), (0.5, 0.42, 0.33))  # B, G, R
_TONGUE_RINGS = 16


@dataclass(frozen=True)
class Surface:
    """A pixel's colour is texture(uv) × gain + paint. All but the triangles are per picture and vertex."""

    points: Tensor
    triangles: Tensor
    uv: Tensor
    gain: Tensor
    paint: Tensor


def join(surfaces: list[Surface]) -> Surface:
    start, triangles = 0, []
    for surface in surfaces:
        triangles.append(surface.triangles + start)
        start += surface.points.shape[1]
    points, uv, gain, paint = (
        torch.cat([getattr(surface, name) for surface in surfaces], 1) for name in ("points", "uv", "gain", "paint")
    )
    return Surface(points, torch.cat(triangles), uv, gain, paint)


def _tube(rings: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each vertex's ring and angle, and the triangles, which face out when ring 0 is in front."""
    index = torch.arange(rings * _SEGMENTS).view(rings, _SEGMENTS)
    beside = index.roll(-1, 1)
    corners = [
        torch.stack([index[:-1], index[1:], beside[1:]], 2),
        torch.stack([index[:-1], beside[1:], beside[:-1]], 2),
    ]
    return index.flatten() // _SEGMENTS, index.flatten() * (2 * math.pi / _SEGMENTS), torch.cat(corners).view(-1, 3)


def _painted(points: Tensor, triangles: Tensor, paint: Tensor) -> Surface:
    return Surface(points, triangles, torch.zeros_like(points[..., :2]), torch.zeros_like(points), paint)


def eyeballs(centres: Tensor, gaze: tuple[Tensor, Tensor], lid_heights: Tensor, white: Tensor, dice: Dice) -> Surface:
    """Both eyes, from their centres (n, 2, 3), the upper lids' heights (n, 2) and the light's colour (n, 1, 3)."""
    ring, around, triangles = _tube(len(_EYE_RINGS))
    degrees = torch.tensor(_EYE_RINGS)[ring]
    polar = degrees.deg2rad() * dice.uniform(0.92, 1.2, 1)
    ball = torch.stack([polar.sin() * around.cos(), polar.sin() * around.sin(), polar.cos()], 2)
    normals = ball @ rotation(*gaze, torch.zeros_like(gaze[0])).mT
    degrees = degrees[:, None]
    iris = white.new_tensor(_IRISES)[dice.pick(white.new_tensor([4, 3, 1.5, 0.7, 1.2])), None] * dice.uniform(
        0.6, 1.4, 1, 1
    )
    iris = iris * ramp(degrees, 7.5, 9.5).clamp(min=0.15) * ramp(degrees, 26, 18)
    sclera = white.new_tensor([0.92, 0.95, 1]) - ramp(degrees, 35, 70) * white.new_tensor([0.35, 0.35, 0.15])
    colour = torch.lerp(iris, sclera * dice.uniform(0.55, 1, 1, 1), ramp(degrees, 22, 24.5)) * white
    lamp = functional.normalize(dice.normal(0.15, 1, 3) + white.new_tensor([0, 0.1, 1]), dim=2)
    glint = ramp((normals * lamp).sum(2, keepdim=True), 0.988, 0.998) * dice.uniform(-0.4, 0.9, 1, 1).clamp(min=0)
    shadow_depth, shadow_floor = dice.uniform(0.15, 0.7, 1, 1), dice.uniform(0.25, 0.7, 1, 1)
    eyes = []
    for side in range(2):
        points = normals * _EYE_RADIUS + centres[:, side, None]
        below_lid = lid_heights[:, side, None, None] - points[..., 1:2] - 0.25 * normals[..., :1].square()
        shade = shadow_floor + (1 - shadow_floor) * ramp(below_lid, 0, shadow_depth)
        eyes.append(_painted(points, triangles, (colour + glint) * shade))
    return join(eyes)


def tongue(amount: Tensor, upper_lip: Tensor, lower_lip: Tensor, colour: Tensor, dice: Dice) -> Surface:
    """A flattened tube over the lower lip (n, 3), out by `amount` (n,). At 0 it has no surface."""
    ring, around, triangles = _tube(_TONGUE_RINGS)
    from_tip = (ring / (_TONGUE_RINGS - 1)).square()
    out = amount[:, None] * dice.uniform(1.3, 4.0, 1)
    along = out - from_tip * (out + 2.5)  # centimetres past the lip
    rounding = (1 - (1 - ramp(out - along, 0, dice.uniform(1.2, 2.6, 1))).square()).sqrt()
    gap = (upper_lip - lower_lip)[:, 1:2]
    half_width, half_thickness = dice.uniform(1.3, 2.2, 1), (gap * dice.uniform(0.25, 0.55, 1)).clamp(0.3, 0.8)
    # It bends over the lip, then runs straight.
    bend_radius, most = 0.9, dice.uniform(0.2, 1.45, 1).sqrt() * 1.15
    bend = (along / bend_radius).clamp(min=0).minimum(most)
    straight = along - bend * bend_radius
    across = around.cos() * rounding
    groove = (-(around.cos() / 0.25).square()).exp() * (around.sin() > 0)
    up = half_thickness * (0.8 + around.sin() * rounding * (1 - 0.3 * groove))
    points = torch.stack(
        [
            across * half_width + along.clamp(min=0) * dice.normal(0.25, 1),
            (bend_radius + up) * bend.cos() - bend_radius - straight * bend.sin(),
            (bend_radius + up) * bend.sin() + straight * bend.cos(),
        ],
        2,
    )
    mottle = 1 + dice.normal(0.04, len(ring)) - groove * dice.uniform(0, 0.25, 1)
    shade = mottle * (0.2 + 0.8 * ramp(along, -2.2, dice.uniform(-0.8, 0.9, 1))) * (1 - 0.25 * across.pow(4))
    coating = (1 - across.square()) * ramp(out - along, 0, 1.5) * dice.uniform(0, 0.55, 1) + dice.uniform(0, 0.25, 1)
    wet = ramp(dice.normal(1, len(ring)), 1.5, 2.5) * dice.uniform(0, 0.3, 1)
    colour = colour * dice.uniform(0.85, 1.25, 1, 1)
    paint = torch.lerp(colour, colour[..., 2:] * colour.new_tensor([1, 0.92, 1]), (coating + wet)[..., None])
    paint = paint * (shade + wet)[..., None]
    return _painted(points * (amount > 0)[:, None, None] + lower_lip[:, None], triangles, paint)

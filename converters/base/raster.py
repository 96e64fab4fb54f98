"""Drawing training heads, on the rigs' rasteriser. Points are as `morphable.project` gives them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from converters.rigs import raster
from converters.rigs.raster import kernel, mix, sample, texel_taps
from firmware_bridge.common.arrays import Floats, Image, Ints

_F = np.float32
_FAR = 1000.0  # centimetres; from here, nearness is all but linear in depth
_BACKDROP = -15.0  # centimetres towards the camera
_VEIL_SLACK = 0.3  # centimetres that brows and lashes may lie under the skin


class Coverage(NamedTuple):
    """What each pixel shows."""

    triangle: Ints  # −1 for none
    shares: Floats  # of that triangle's second and third corners
    depth: Floats  # centimetres towards the camera


class Lamp(NamedTuple):
    direction: Floats  # in the head's frame
    halfway: Floats  # between that and the camera
    strength: float  # 0 leaves the texture's own light
    gloss: float
    shininess: float
    wrap: float  # how far past its edge the light reaches, as a cosine
    softness: float  # 0 for linear light, 1 for its square root


def cover(points: Floats, triangles: Ints, size: int) -> Coverage:
    """By the nearest triangles that face the camera."""
    screen = np.empty_like(points)
    screen[:, 0], screen[:, 1] = (points[:, :2].T + 1) * (size / 2) - 0.5
    screen[:, 2] = 1 + points[:, 2] / _FAR
    none = np.zeros((0, 4), _F)
    plain = raster.Surface(
        triangles, np.zeros(len(triangles), np.uint32), triangles[0], none, none, none.astype(np.uint8),
        np.zeros((1, 6), np.int64), np.zeros(1, _F),
    )  # fmt: skip
    hits, shares, nearness = raster.rasterize(screen, plain, size, size)
    return Coverage(hits[0], shares[0], np.maximum((nearness[0] - 1) * _FAR, _BACKDROP))


def indices(triangles: Tensor) -> Ints:
    return triangles.numpy().astype(np.uint32)


def normals_and_areas(points: Tensor, triangles: Tensor) -> tuple[Tensor, Tensor]:
    """Each vertex's unit normal, and a measure of the surface around it."""
    corners, vertices = indices(triangles), np.arange(points.shape[1], dtype=np.uint32)
    sums = np.stack([raster.area_normals(head, corners, vertices) for head in points.detach().contiguous().numpy()])
    areas = _normalise(sums.reshape(-1, 3)).reshape(*sums.shape[:2], 1)
    return torch.from_numpy(sums), torch.from_numpy(areas)


@kernel
def _normalise(vectors: Floats) -> Floats:
    lengths = np.empty(len(vectors), _F)
    for i in range(len(vectors)):
        lengths[i] = np.sqrt(vectors[i, 0] ** 2 + vectors[i, 1] ** 2 + vectors[i, 2] ** 2) + _F(1e-9)
        for axis in range(3):
            vectors[i, axis] /= lengths[i]
    return lengths


@kernel
def overpaint(gain: Floats, paint: Floats, share: Floats, colour: Floats) -> None:
    """Lay a share of a colour over each vertex of each head. All are (heads, vertices, channels)."""
    for head in range(len(gain)):
        for vertex in range(gain.shape[1]):
            amount = share[head, vertex, 0]
            if amount > 0:
                for column in range(3):
                    gain[head, vertex, column] *= 1 - amount
                    paint[head, vertex, column] += amount * (colour[head, vertex, column] - paint[head, vertex, column])


@kernel
def shade(
    picture: Image, seen: Coverage, under: Floats, triangles: Ints, normals: Floats, uv: Floats, gain: Floats,
    paint: Floats, texture: Image, lamp: Lamp, open_air: Floats,
) -> None:  # fmt: skip
    """Paint the pixels that are not hidden by the depths `under`, through the texture's alpha if it has one."""
    layout = np.array([[0, texture.shape[1], texture.shape[0]]])
    texels, strength, softness = texture.reshape(-1, texture.shape[2]), _F(lamp.strength), _F(lamp.softness)
    towards, halfway, wrap, shininess = lamp.direction, lamp.halfway, _F(lamp.wrap), _F(lamp.shininess)
    for y in range(len(picture)):
        for x in range(picture.shape[1]):
            index = seen.triangle[y, x]
            if index < 0 or seen.depth[y, x] + _VEIL_SLACK < under[y, x]:
                continue
            a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            to_b, to_c = seen.shares[y, x, 0], seen.shares[y, x, 1]
            nx, ny = mix(normals, a, b, c, 0, to_b, to_c), mix(normals, a, b, c, 1, to_b, to_c)
            nz = mix(normals, a, b, c, 2, to_b, to_c)
            direct = max(nx * towards[0] + ny * towards[1] + nz * towards[2] + wrap, _F(0)) / (_F(1) + wrap)
            light = (_F(1) - strength + strength * _F(1.3) * direct) * open_air[y, x]
            light += softness * (np.sqrt(light) - light)
            mirrored = max(nx * halfway[0] + ny * halfway[1] + nz * halfway[2], _F(0))
            gloss = _F(255 * lamp.gloss) * (mirrored / (shininess * max(_F(1) - mirrored, _F(0)) + mirrored)) ** 2
            u, v = mix(uv, a, b, c, 0, to_b, to_c), mix(uv, a, b, c, 1, to_b, to_c)
            taps = texel_taps(layout, 0, min(max(u / 2 + 0.5, 0), 0.9999), min(max(v / 2 + 0.5, 0), 0.9999))
            alpha = sample(texels, taps, 3) / _F(255) if texels.shape[1] > 3 else _F(1)
            for column in range(3):
                value = (sample(texels, taps, column) * light + gloss) * mix(gain, a, b, c, column, to_b, to_c)
                value += _F(255) * light * mix(paint, a, b, c, column, to_b, to_c)
                behind = _F(picture[y, x, column])
                picture[y, x, column] = min(max(behind + alpha * (value - behind) + _F(0.5), _F(0)), _F(255))

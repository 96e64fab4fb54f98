"""The kernels of a software renderer. They need no display or graphics driver, and release the GIL."""

import math
from typing import NamedTuple

import numba
import numpy as np

from firmware_bridge.common.arrays import Floats, Image, Ints

OPAQUE, MASK, BLEND = range(3)
_NEAREST = 0.02  # metres; nothing nearer to the camera is drawn
kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")
_F = np.float32


class Surface(NamedTuple):
    """What stays the same from one picture to the next."""

    triangles: Ints
    triangle_materials: Ints
    smoothing: Ints
    uv: Floats
    colours: Floats
    texels: Image  # every texture's pixels in a row, (count, 4)
    materials: Ints  # first texel, width, height, alpha mode, two-sided, unlit
    cutoffs: Floats


@kernel
def add_morphs(positions: Floats, weights: Floats, starts: Ints, vertices: Ints, moves: Floats) -> None:
    for channel in range(len(weights)):
        if weights[channel]:
            for entry in range(starts[channel], starts[channel + 1]):
                for axis in range(3):
                    positions[vertices[entry], axis] += weights[channel] * moves[entry, axis]


@kernel
def area_normals(positions: Floats, triangles: Ints, smoothing: Ints) -> Floats:
    """A normal for each smoothing number, whose length grows with the surface around it."""
    normals = np.zeros((smoothing.max() + 1, 3), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for axis in range(3):
            j, k = (axis + 1) % 3, (axis + 2) % 3
            area = (positions[b, j] - positions[a, j]) * (positions[c, k] - positions[a, k])
            area -= (positions[b, k] - positions[a, k]) * (positions[c, j] - positions[a, j])
            normals[smoothing[a], axis] += area
            normals[smoothing[b], axis] += area
            normals[smoothing[c], axis] += area
    return normals


@kernel
def smooth_normals(positions: Floats, triangles: Ints, smoothing: Ints) -> Floats:
    """A unit normal for each smoothing number."""
    normals = area_normals(positions, triangles, smoothing)
    for index in range(len(normals)):
        scale = 1 / math.sqrt(normals[index, 0] ** 2 + normals[index, 1] ** 2 + normals[index, 2] ** 2 + 1e-36)
        for axis in range(3):
            normals[index, axis] *= scale
    return normals


@_inlined
def mix(values: Floats, a: int, b: int, c: int, column: int, to_b: float, to_c: float) -> float:
    first: float = values[a, column]
    mixed: float = first + to_b * (values[b, column] - first) + to_c * (values[c, column] - first)
    return mixed


@_inlined
def texel_taps(materials: Ints, material: int, u: float, v: float) -> tuple[int, int, int, int, np.float32, np.float32]:
    """The four texels around a point of a repeating texture, and how far it lies across and down."""
    first, width, height = materials[material, 0], materials[material, 1], materials[material, 2]
    x, y = (u - np.floor(u)) * _F(width) + _F(0.5), (v - np.floor(v)) * _F(height) + _F(0.5)
    column, row = int(x), int(y)
    left, right = max(column - 1, 0), min(column, width - 1)
    top, bottom = first + max(row - 1, 0) * width, first + min(row, height - 1) * width
    return top + left, top + right, bottom + left, bottom + right, x - _F(column), y - _F(row)


@_inlined
def sample(texels: Image, taps: tuple[int, int, int, int, np.float32, np.float32], column: int) -> float:
    a, b, c, d, across, down = taps
    top = _F(texels[a, column]) * (_F(1) - across) + _F(texels[b, column]) * across
    bottom = _F(texels[c, column]) * (_F(1) - across) + _F(texels[d, column]) * across
    value: float = top + (bottom - top) * down  # type: ignore[assignment]
    return value


@kernel
def rasterize(screen: Floats, surface: Surface, width: int, height: int) -> tuple[Ints, Floats, Floats]:
    """For the nearest solid and the nearest see-through surface of each pixel: triangle, place in it, 1 / distance.

    `screen` is each vertex's x and y in pixels and 1 / distance.
    """
    triangles, owners, _, uv, colours, texels, materials, cutoffs = surface
    hits = np.full((2, height, width), -1, np.int32)
    places = np.empty((2, height, width, 2), np.float32)
    nearness = np.zeros((2, height, width), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, ay, bx, by, cx, cy = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1], screen[c, 0], screen[c, 1]
        near_a, near_b, near_c = screen[a, 2], screen[b, 2], screen[c, 2]
        area, material = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay), owners[index]
        if abs(area) < 1e-9 or (area > 0 and not materials[material, 4]):
            continue
        if min(near_a, near_b, near_c) <= 0 or max(near_a, near_b, near_c) > 1 / _NEAREST:
            continue
        left, right = max(math.ceil(min(ax, bx, cx)), 0), min(math.floor(max(ax, bx, cx)), width - 1)
        mode, inverse = materials[material, 3], _F(1) / area
        for y in range(max(math.ceil(min(ay, by, cy)), 0), min(math.floor(max(ay, by, cy)), height - 1) + 1):
            for x in range(left, right + 1):
                across, down = _F(x) - ax, _F(y) - ay
                to_b = (across * (cy - ay) - down * (cx - ax)) * inverse
                to_c = (down * (bx - ax) - across * (by - ay)) * inverse
                if min(to_b, to_c, _F(1) - to_b - to_c) < _F(-1e-4):
                    continue
                near = near_a + to_b * (near_b - near_a) + to_c * (near_c - near_a)
                if near < nearness[0, y, x]:
                    continue
                to_b, to_c, layer = to_b * near_b / near, to_c * near_c / near, 0
                if mode != OPAQUE:
                    taps = texel_taps(
                        materials, material, mix(uv, a, b, c, 0, to_b, to_c), mix(uv, a, b, c, 1, to_b, to_c)
                    )
                    alpha = sample(texels, taps, 3) * mix(colours, a, b, c, 3, to_b, to_c) / 255
                    layer = int(mode == BLEND and alpha < 0.9)
                    if alpha < (cutoffs[material] if mode == MASK else 0.03) or near < nearness[layer, y, x]:
                        continue
                hits[layer, y, x], nearness[layer, y, x] = index, near
                places[layer, y, x, 0], places[layer, y, x, 1] = to_b, to_c
    return hits, places, nearness


@kernel
def shade(
    picture: Image, hits: Ints, places: Floats, nearness: Floats, open_air: Floats, normals: Floats, surface: Surface,
    light: Floats,
) -> None:  # fmt: skip
    """Paint over the background in `picture`. The rows of `light` are its direction, its colour and the ambient."""
    triangles, owners, smoothing, uv, colours, texels, materials, _ = surface
    for layer in range(2):
        for y in range(hits.shape[1]):
            for x in range(hits.shape[2]):
                index = hits[layer, y, x]
                if index < 0 or nearness[layer, y, x] < nearness[0, y, x]:
                    continue
                a, b, c, material = triangles[index, 0], triangles[index, 1], triangles[index, 2], owners[index]
                to_b, to_c = places[layer, y, x, 0], places[layer, y, x, 1]
                i, j, k = smoothing[a], smoothing[b], smoothing[c]
                nx, ny = mix(normals, i, j, k, 0, to_b, to_c), mix(normals, i, j, k, 1, to_b, to_c)
                nz = mix(normals, i, j, k, 2, to_b, to_c)
                scale = (_F(-1) if nz < -0.3 else _F(1)) / np.sqrt(nx * nx + ny * ny + nz * nz + _F(1e-12))
                direct = max((nx * light[0, 0] + ny * light[0, 1] + nz * light[0, 2]) * scale, _F(0))
                ambient = _F(0.6) + (_F(0.4) * nz + _F(0.15) * ny) * scale
                taps = texel_taps(materials, material, mix(uv, a, b, c, 0, to_b, to_c), mix(uv, a, b, c, 1, to_b, to_c))
                alpha = sample(texels, taps, 3) * mix(colours, a, b, c, 3, to_b, to_c) / _F(255) if layer else _F(1)
                for column in range(3):
                    value = sample(texels, taps, column) * mix(colours, a, b, c, column, to_b, to_c)
                    if not materials[material, 5]:
                        lit = (direct * light[1, column] + ambient * light[2, column]) * open_air[y, x]
                        value *= np.sqrt(lit)  # light adds up linearly, and texels are near to squared
                    behind = _F(picture[y, x, 2 - column])
                    picture[y, x, 2 - column] = min(behind + alpha * (value - behind) + _F(0.5), _F(255))

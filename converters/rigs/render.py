"""Drawing a rig whose face is at the origin, looks along +Z and is the size of a person's, in metres."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from converters.rigs import raster
from converters.rigs.rig import Material, Rig
from firmware_bridge.common.arrays import Floats, Image, Ints

_ALPHA_MODES = {"MASK": raster.MASK, "BLEND": raster.BLEND}
_HOLLOW_REACH = 0.03  # metres; a surface this far behind its surroundings gets little light
_DISTANCE = 0.6


class View(NamedTuple):
    yaw: float = 0.0  # of the head, in degrees, as `Frame.head`
    pitch: float = 0.0
    roll: float = 0.0
    span: float = 0.34  # metres across the picture's shorter side
    right: float = 0.0  # where the face is, in metres from the middle of the picture
    up: float = 0.0


class Light(NamedTuple):
    direction: tuple[float, ...] = (0.25, 0.4, 1.0)  # towards the lamp: the picture's right, up, out
    colour: tuple[float, ...] = (0.7, 0.7, 0.7)  # red, green, blue
    ambient: tuple[float, ...] = (0.45, 0.45, 0.45)
    background: tuple[int, ...] = (150, 155, 160)

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "Light":
        """Anything that a room gives."""
        direction = (random.uniform(-1.5, 1.5), random.uniform(-0.3, 1.3), 1.0)
        tint = random.uniform(0.85, 1.15, 3)
        lamp, ambient = random.uniform(0.25, 1.1), random.uniform(0.15, 0.65)
        background = random.uniform(50, 210) + random.uniform(-25, 25, 3)
        return cls(direction, tuple(lamp * tint), tuple(ambient * tint), tuple(background.astype(int).tolist()))


def rotation(yaw: float, pitch: float, roll: float) -> Floats:
    """The matrix that turns rows of points by a head's angles, in degrees."""
    turns = [cv2.Rodrigues(np.radians(axis))[0] for axis in ((0.0, 0, roll), (0.0, yaw, 0), (-pitch, 0.0, 0))]
    return np.asarray((turns[0] @ turns[1] @ turns[2]).T, np.float32)


class Renderer:
    """One renderer may draw from several threads at once. `span` is the usual `View.span`, for texture detail."""

    def __init__(self, rig: Rig, width: int, height: int, span: float = View().span) -> None:
        self.rig, self.width, self.height = rig, width, height
        self._starts = np.cumsum([0, *(len(morph.vertices) for morph in rig.morphs)])
        self._moved = np.concatenate([np.zeros(0, np.int32), *(morph.vertices for morph in rig.morphs)], dtype=np.int32)
        self._moves = np.concatenate([np.zeros((0, 3)), *(morph.moves for morph in rig.morphs)], dtype=np.float32)
        self._surface = _surface(rig, span / min(width, height))
        self._neck = np.asarray((0, -0.05, -0.06) if rig.neck is None else rig.neck, np.float32)
        self._turning = rig.shares[:, :1] if rig.neck is not None else np.ones((1, 1), np.float32)

    def draw(self, weights: Floats | Mapping[str, float], view: View = View(), light: Light = Light()) -> Image:  # noqa: B008
        """A BGR picture. Weights are in the order of the rig's channels, or by name."""
        positions = self._posed(weights, view)
        hits, places, nearness = self._rasterize(positions, view)
        normals = raster.smooth_normals(positions, self._surface.triangles, self._surface.smoothing)
        direction = np.divide(light.direction, math.hypot(*light.direction))
        picture = np.empty((self.height, self.width, 3), np.uint8)
        picture[0] = light.background[::-1]
        picture[1:] = picture[0]
        lamp = np.array([direction, light.colour, light.ambient], np.float32)
        distance, pixel = _distance(view), view.span / min(self.width, self.height)
        depth = np.maximum(nearness[0] * distance**2, distance - 0.15)  # true near the face
        raster.shade(picture, hits, places, nearness, open_air(depth, pixel), normals, self._surface, lamp)
        return picture

    def centred(self, view: View) -> View:
        """Shifted so that the middle of the face stays where it is as the head turns."""
        right, up, _ = self._neck @ rotation(*view[:3]) - self._neck
        return view._replace(right=view.right + float(right), up=view.up + float(up))

    def visible_vertices(self, weights: Floats | Mapping[str, float], view: View) -> Ints:
        """A vertex for each pixel that the rig covers."""
        hits = self._rasterize(self._posed(weights, view), view)[0][0]
        return np.asarray(self.rig.triangles[hits[hits >= 0], 0])

    def _posed(self, weights: Floats | Mapping[str, float], view: View) -> Floats:
        if isinstance(weights, Mapping):
            weights = np.array([weights.get(name, 0.0) for name in self.rig.channels])
        positions = self.rig.positions.astype(np.float32)
        weights = np.ascontiguousarray(weights, np.float32).reshape(len(self.rig.channels))
        raster.add_morphs(positions, weights, self._starts, self._moved, self._moves)
        if any(view[:3]):
            change = rotation(*view[:3]) - np.eye(3, dtype=np.float32)
            positions += (positions @ change - self._neck @ change) * self._turning
        return positions

    def _rasterize(self, positions: Floats, view: View) -> tuple[Ints, Floats, Floats]:
        distance = _distance(view)
        focal = min(self.width, self.height) * distance / view.span
        screen = np.empty_like(positions)
        screen[:, 2] = 1 / np.maximum(distance - positions[:, 2], 1e-3)
        screen[:, 0] = (self.width - 1) / 2 + (positions[:, 0] + view.right) * focal * screen[:, 2]
        screen[:, 1] = (self.height - 1) / 2 - (positions[:, 1] + view.up) * focal * screen[:, 2]
        return raster.rasterize(screen, self._surface, self.width, self.height)


def open_air(depth: Floats, pixel_metres: float) -> Floats:
    """How much light reaches each pixel, from its metres towards the camera. It keeps an open mouth dark."""
    reach = 1 + 2 * round(_HOLLOW_REACH / 2 / pixel_metres)
    hollow = np.maximum(cv2.blur(depth, (reach, reach)) - depth, 0) * np.float32(4 / _HOLLOW_REACH)
    light: Floats = 1 / (1 + hollow * hollow)
    return light


def _distance(view: View) -> float:
    return max(_DISTANCE, 1.5 * view.span)


def _surface(rig: Rig, pixel_metres: float) -> raster.Surface:
    corners, uv = rig.positions[rig.triangles], rig.uv[rig.triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    nearness = np.exp(-np.minimum(np.linalg.norm(corners[:, 0], axis=1) / 0.03, 20))  # the face counts most
    (u1, u2), (v1, v2) = (uv[:, 1:] - uv[:, :1]).T
    areas, density = areas * nearness, np.abs(u1 * v2 - u2 * v1) * nearness
    texels, table, first = [], [], 0
    for index, material in enumerate(rig.materials):
        used = rig.triangle_materials == index
        uv_per_pixel = pixel_metres * math.sqrt(density[used].sum() / max(areas[used].sum(), 1e-30))
        texture = _fitted(material, uv_per_pixel)
        mode = _ALPHA_MODES.get(material.alpha, raster.OPAQUE)
        table.append((first, texture.shape[1], texture.shape[0], mode, material.two_sided, material.unlit))
        texels.append(texture.reshape(-1, 4))
        first += len(texels[-1])
    return raster.Surface(
        triangles=np.ascontiguousarray(rig.triangles, np.uint32),
        triangle_materials=rig.triangle_materials.astype(np.uint32),
        smoothing=rig.smoothing.astype(np.uint32),
        uv=np.ascontiguousarray(rig.uv, np.float32),
        colours=np.ascontiguousarray(rig.colours, np.float32),
        texels=np.concatenate(texels),
        materials=np.array(table, np.int64),
        cutoffs=np.array([material.cutoff for material in rig.materials], np.float32),
    )


def _fitted(material: Material, uv_per_pixel: float) -> Image:
    """The material's colours, with no more than two texels to a pixel so that they do not shimmer."""
    texture = np.full((1, 1, 4), 255, np.uint8) if material.texture is None else material.texture
    size = [max(1, min(side, round(2 / max(uv_per_pixel, 1e-9)))) for side in texture.shape[1::-1]]
    texture = cv2.resize(texture, size, interpolation=cv2.INTER_AREA)
    return (texture * np.array(material.colour, np.float32) + 0.5).astype(np.uint8)

"""An adaptive-gain moving average: still at rest, and without lag when a channel really moves."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.motion import kernel
from edge.motion.pose import CHANNELS, POSE_AXES, REST_DISTANCE, SHAPES, Pose, SeenFace, split
from edge.motion.regions import find, select
from edge.motion.settings import SmoothingSettings
from edge.tracking.space import EXPRESSIONS
from firmware_bridge.common.arrays import Floats
from firmware_bridge.common.errors import FacewireError


class Response(NamedTuple):
    """α = alpha_min + (alpha_max − alpha_min) · sigmoid(gain · (change − midpoint)), for one frame at 30 fps."""

    alpha_min: float
    alpha_max: float
    gain: float
    midpoint: float
    speed_limit: float  # full travels a second


PRESETS = {
    "lively": Response(0.15, 1.0, 100.0, 0.07, 30.0),
    "natural": Response(0.015, 0.99, 105.0, 0.1, 20.0),
    "calm": Response(0.01, 0.7, 60.0, 0.17, 8.0),
    "linly": Response(0.2, 0.8, 0.5, 0.0, math.inf),
    "none": Response(1.0, 1.0, 0.0, 0.0, math.inf),
}
_LID_SPEEDUP = 2.0  # a real eyelid can shut between two frames
_POSE_SOFTENING = 0.2  # a steep response would turn a slow turn of the head into visible steps
# For each pose axis: the degrees or metres that count as a weight of 1, and its limits.
_POSE = np.array([(20, -180, 180)] * 3 + [(0.1, -20, 20)] * 2 + [(0.5, -20, 20)], np.float32)
_pack_pose = struct.Struct(f"{len(POSE_AXES)}d").pack_into  # a quarter of the time that numpy takes over a tuple
_HOLD_SECONDS = 0.1  # a face missed for a frame or two is not yet gone
_REST_SECONDS = 0.15  # time constant of the return to rest


class Smoother:
    """Smooths weights from 0 to 1. With `pose`, six more values follow them: yaw, pitch, roll, then position."""

    def __init__(
        self, channel_names: Sequence[str], settings: SmoothingSettings | str = "natural", *, pose: bool = False
    ) -> None:
        if isinstance(settings, str):
            if settings not in PRESETS:
                raise FacewireError(f"There is no smoothing preset {settings!r}. Choose from {', '.join(PRESETS)}.")
            settings = SmoothingSettings(settings)  # type: ignore[arg-type]
        names = (*channel_names, *(POSE_AXES if pose else ()))
        ranges = np.tile(np.array([1, 0, 1], np.float32), (len(names), 1))
        if pose:
            ranges[-len(_POSE) :] = _POSE
        self._table = np.hstack([_responses(names, settings), ranges]).astype(np.float32, order="C")
        self._pooled = len(channel_names) if settings.preset == "linly" else 0
        self.inputs = np.zeros(len(names))
        self._state = np.zeros(len(names), np.float32)
        self._memory = np.zeros((len(names), kernel.AVERAGED + 1), np.float32)
        self._seconds: float | None = None

    def step(self, values: ArrayLike, seconds: float) -> Floats:
        """Returns a new array. A value that is not finite leaves its channel as it was; others are clamped."""
        values = np.asarray(values)
        if values.shape != self.inputs.shape:
            raise FacewireError(
                f"The smoother has {len(self.inputs)} channels but got values of shape {values.shape}. "
                "Pass one value for each channel name."
            )
        self.inputs[:] = values
        return self.advance(seconds)

    def advance(self, seconds: float) -> Floats:
        """As `step`, for a caller that has filled `inputs` itself."""
        if self._seconds is None:
            elapsed = math.inf
        else:
            elapsed = seconds - self._seconds
            if not 1e-6 < elapsed < 1e9:  # a clock that stood still or jumped back counts as one frame
                elapsed = 1 / kernel.NOMINAL_RATE
        self._seconds = seconds
        kernel.advance(self.inputs, self._state, self._memory, self._table, elapsed, self._pooled)
        smoothed: Floats = self._state.copy()
        return smoothed

    def reset(self) -> None:
        """Let the next frame pass unchanged."""
        self._state[:] = 0
        self._seconds = None


def _responses(names: Sequence[str], settings: SmoothingSettings) -> Floats:
    lids, pose = find("lids", names), np.r_[find("head", names), find("position", names)]

    def preset(name: str) -> Floats:
        rows = np.tile(np.array(PRESETS[name]), (len(names), 1))
        rows[lids, kernel.SPEED_LIMIT] *= _LID_SPEEDUP
        rows[pose, kernel.GAIN] *= _POSE_SOFTENING
        return rows

    table = preset(settings.preset)
    for selector, group in settings.groups.items():
        chosen = select(selector, names, "motion.smoothing.groups")
        if group.preset:
            table[chosen] = preset(group.preset)[chosen]
        for column, field in enumerate(Response._fields):
            if (value := getattr(group, field)) is not None:
                table[chosen, column] = value
        if (table[:, 0] > table[:, 1]).any():
            raise FacewireError(f"[motion.smoothing.groups.{selector}] has alpha_min above alpha_max. Lower it.")
    return table


class FaceSmoother:
    """Smooths a face's expression, rotation and position, and eases them to rest while no face is seen."""

    def __init__(self, settings: SmoothingSettings | str = "natural") -> None:
        self._smoother = Smoother(EXPRESSIONS, settings, pose=True)
        self._shapes, self._pose = self._smoother.inputs[:SHAPES], self._smoother.inputs[SHAPES:].data
        self._last: Floats = np.zeros(len(CHANNELS), np.float32)
        self._seen = -math.inf
        self._visitor: int | None = None

    def step(self, face: SeenFace | None, seconds: float) -> Pose:
        if face is not None:
            return split(self.follow(face, seconds).copy())
        gone = seconds - self._seen - _HOLD_SECONDS
        if not -1 < gone < 10 * _REST_SECONDS:
            return split(np.zeros_like(self._last))
        return split(self._last * math.exp(-max(gone, 0) / _REST_SECONDS))

    def follow(self, face: SeenFace, seconds: float) -> Floats:
        """The smoothed face in the order of `pose.CHANNELS`. A new visitor's first frame passes unchanged."""
        if face.visitor != self._visitor:
            self._smoother.reset()
        left, up, distance = face.position
        yaw, pitch, roll = face.head
        self._shapes[...] = face.expression
        _pack_pose(self._pose, 0, yaw, pitch, roll, left, up, distance - REST_DISTANCE)
        self._last = self._smoother.advance(seconds)
        self._seen, self._visitor = seconds, face.visitor
        return self._last

    def reset(self) -> None:
        self._seen, self._visitor = -math.inf, None

"""Learning what a visitor's resting face reads as, and taking it away."""

import numpy as np
from numba.extending import register_jitable

from edge.motion.compiled import compiled
from edge.tracking.space import EXPRESSIONS, matching
from firmware_bridge.common.arrays import Floats, Ints

# For each group of channels: the usual resting value, and the most that a resting face can read as.
_RESTING = {
    "": (0.02, 0.35),
    "brow": (0.08, 0.7),
    "eyeBlink": (0.1, 0.45),
    "eyeSquint": (0.2, 0.65),
    "eyeLook": (0.0, 0.0),
    "jawOpen": (0.01, 0.15),
    "mouthSmile": (0.02, 0.3),
    "mouth(Pucker|Shrug|Roll)": (0.03, 0.5),
    "cheekPuff": (0.01, 0.5),
    "tongueOut": (0.01, 0.2),
}
# While one of the first channels is beyond rest, the second say nothing about the neutral.
_GESTURES = (
    ("mouthSmile", "mouth|jaw|cheek|nose|eyeSquint"),
    ("jawOpen|tongueOut|cheekPuff", "mouth|jaw|cheek|tongue"),
    ("eyeBlink", "eye"),
)
# How far a resting channel may stray once the head is well turned from where its neutral was learned.
_TURN_SLACK = {"": 0.05, "brow|eyeSquint|eyeWide|cheekSquint": 0.25, "eyeLook|jawOpen|mouthSmile": 0.0}
_WELL_TURNED = 0.35  # radians
_SWING_SECONDS = 2.0  # the slack fades over this, since a head swinging past the middle is read no better
_PRIOR_SECONDS = 0.02  # the weight of the prior, as seconds of evidence
_SETTLE_SECONDS = 0.7  # until then every resting frame counts in full
_MEMORY_SECONDS = 20.0
_MOST_RISE, _MOST_FALL = 0.03, 0.15  # the pull of one frame afterwards: a face rests at the low end of what it does
_BEYOND_REST = 0.25  # above the learned neutral
_STUCK, _STUCK_SECONDS = 0.15, 60.0  # a channel that stays this high, and is no gesture, was learned wrong
_SHUT, _LEAST_SHUT = 0.78, 0.55  # what a shut eye reads as, until the visitor's own blinks show it
_BLINK_SECONDS = 0.5  # anything longer may be a look down

_LEFT_LID, _RIGHT_LID = matching("eyeBlink").tolist()
_GAZE = matching("eyeLook")
_NEUTRAL, _FULL, _EVIDENCE, _OUTPUT, _BLINK = range(5)  # rows of the state; the last holds a blink's peak and length


def _tables() -> tuple[Floats, Floats, Ints, Ints]:
    """The state of a new visitor, each channel's ceiling, and as bits the gestures it makes and those that hide it."""
    state, most = np.zeros((5, len(EXPRESSIONS)), np.float32), np.ones(len(EXPRESSIONS), np.float32)
    for pattern, (usual, limit) in _RESTING.items():
        state[_NEUTRAL, matching(pattern)], most[matching(pattern)] = usual, limit
    state[_FULL], state[_EVIDENCE] = 1, _PRIOR_SECONDS
    state[_FULL, [_LEFT_LID, _RIGHT_LID]] = _SHUT
    makes, hidden_by = np.zeros((2, len(EXPRESSIONS)), np.int64)
    for bit, (causes, affected) in enumerate(_GESTURES):
        makes[matching(causes)] |= 1 << bit
        hidden_by[matching(affected)] |= 1 << bit
    return state, most, makes, hidden_by


_NEW_VISITOR, _MOST, _MAKES, _HIDDEN_BY = _tables()
_SLACK = np.zeros(len(EXPRESSIONS), np.float32)
for _pattern, _slack in _TURN_SLACK.items():
    _SLACK[matching(_pattern)] = _slack


@register_jitable
def _scaled(expression: Floats, neutral: Floats, full: Floats) -> Floats:
    return np.minimum(np.maximum((expression - neutral) / np.maximum(full - neutral, 0.25), 0), 1)


def without_neutral(expression: Floats, neutral: Floats) -> Floats:
    """Rest becomes 0 and a full expression 1."""
    return _scaled(expression, neutral, _NEW_VISITOR[_FULL])


@register_jitable
def _learn(expression: Floats, neutral: Floats, evidence: Floats, elapsed: float) -> None:
    gestures = 0
    for i in range(len(expression)):
        if expression[i] > _MOST[i] or (evidence[i] > _SETTLE_SECONDS and expression[i] > neutral[i] + _BEYOND_REST):
            gestures |= _MAKES[i]
    for i in range(len(expression)):
        if gestures & _HIDDEN_BY[i]:
            continue
        pull = expression[i] - neutral[i]
        stuck = pull / _STUCK_SECONDS if pull > _STUCK and not _MAKES[i] else 0.0
        if evidence[i] > _SETTLE_SECONDS:
            pull = min(max(pull, -_MOST_FALL), _MOST_RISE)
        evidence[i] = min(evidence[i] + elapsed, _MEMORY_SECONDS)
        neutral[i] = min(neutral[i] + elapsed * (pull / evidence[i] + stuck), _MOST[i])


@compiled("void(f4[::1], f4[:, ::1], f8, f8, b1, b1)")
def _step(expression: Floats, state: Floats, elapsed: float, turned: float, confident: bool, learning: bool) -> None:
    neutral, full, output, blink = state[_NEUTRAL], state[_FULL], state[_OUTPUT], state[_BLINK]
    if confident and learning:
        _learn(expression, neutral, state[_EVIDENCE], elapsed)
    closure = 1.0
    for i in (_LEFT_LID, _RIGHT_LID):
        closure = min(closure, float(_scaled(expression[i], neutral[i], full[i])))
    # Closing lids hide the eyes, and look like a glance down, so the gaze holds.
    seen = min(max((0.6 - closure) / 0.3, 0.0), 1.0) ** 2
    for i in range(len(expression)):
        value = _scaled(expression[i], neutral[i] + turned * _SLACK[i], full[i])
        output[i] = output[i] + seen * (value - output[i]) if _GAZE[0] <= i <= _GAZE[-1] else value
    if closure > 0.35:
        blink[0], blink[1] = max(blink[0], min(expression[_LEFT_LID], expression[_RIGHT_LID])), blink[1] + elapsed
    elif blink[1]:
        if confident and blink[1] < _BLINK_SECONDS:  # glasses and poor light make shut eyes read low
            full[_LEFT_LID] = full[_RIGHT_LID] = (full[_LEFT_LID] + min(max(blink[0], _LEAST_SHUT), _SHUT)) / 2
        blink[0] = blink[1] = 0


class Calibration:
    """One visitor's neutral. Given a performer's `profile`, it keeps to that."""

    def __init__(self, profile: Floats | None = None) -> None:
        self._state, self._learning = _NEW_VISITOR.copy(), profile is None
        self._output = self._state[_OUTPUT]
        self._usual_yaw = self._seconds = self._turned = 0.0
        if profile is not None:
            self._state[_NEUTRAL] = profile

    def step(self, expression: Floats, elapsed: float, *, confident: bool, yaw: float = 0.0) -> Floats:
        """`expression` is float32, and `yaw` in radians."""
        self._seconds = min(self._seconds + elapsed, _MEMORY_SECONDS)
        self._usual_yaw += (yaw - self._usual_yaw) * elapsed / self._seconds
        turned = min(abs(yaw - self._usual_yaw) / _WELL_TURNED, 1.0)
        self._turned = max(turned, self._turned - elapsed / _SWING_SECONDS)
        _step(expression, self._state, elapsed, self._turned, confident, self._learning)
        calibrated: Floats = self._output.copy()
        return calibrated

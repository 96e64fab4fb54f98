"""Drawing expressions to render: each part of the face on its own, rich in what photos lack."""

import torch
from torch import Tensor

from converters.base.dice import Dice, ramp
from edge.tracking.space import EXPRESSIONS, MIRROR, matching

Gestures = list[tuple[float, dict[str, float]]]  # odds, and the most that each channel reaches

# A name that ends in Left stands for one side, chosen at random.
_MOUTH: Gestures = [
    (7, {}),
    (3, {"jawOpen": 1}),
    (3, {"jawOpen": 0.45, "mouthLowerDown": 0.6, "mouthUpperUp": 0.4}),
    (2, {"mouthSmile": 1, "cheekSquint": 0.5}),
    (2, {"mouthSmile": 1, "mouthUpperUp": 0.8, "mouthLowerDown": 0.7, "jawOpen": 0.25, "cheekSquint": 0.6}),
    (1, {"mouthStretch": 1, "mouthLowerDown": 1, "jawOpen": 0.3}),
    (1.5, {"mouthFunnel": 0.9, "mouthPucker": 0.6, "jawOpen": 0.4}),
    (1.5, {"mouthPucker": 1}),
    (2, {"cheekPuff": 1.3}),
    (2.5, {"cheekPuff": 1.5, "mouthPucker": 0.7, "mouthPress": 0.4, "mouthShrug": 0.4}),
    (2.2, {"cheekPuff": 1.0, "cheekPuffLeft": 1.6, "mouthPucker": 0.5, "mouthLeft": 0.6, "mouthShrugLower": 0.4}),
    (3.5, {"tongueOut": 1.5, "jawOpen": 0.55}),
    (1.5, {"tongueOut": 1.4, "jawOpen": 0.3, "mouthSmile": 0.6}),
    (1, {"mouthRollLower": 1, "mouthRollUpper": 1}),
    (1, {"mouthShrugLower": 1, "mouthShrugUpper": 0.7, "mouthFrown": 0.8}),
    (1.2, {"mouthClose": 1, "jawOpen": 0.7}),
    (1, {"noseSneer": 1, "mouthUpperUp": 0.8}),
    (1, {"mouthLeft": 1, "jawLeft": 0.6}),
    *((1.1, {name: 1.0}) for name in ("jawForward", "jawLeft", "mouthLeft", "mouthFunnel", "noseSneer", "cheekSquint")),
    *((0.8, {f"mouth{name}": 1.0}) for name in ("RollLower", "RollUpper", "ShrugLower", "ShrugUpper")),
    *(
        (0.6, {f"mouth{name}{side}": 1.0})
        for name in ("Smile", "Frown", "Dimple", "Stretch", "Press", "LowerDown", "UpperUp")
        for side in ("", "Left")
    ),
    *((0.5, {f"{name}Left": 1.0}) for name in ("cheekPuff", "cheekSquint", "noseSneer")),
]
_LIDS: Gestures = [
    (10, {}),
    (4, {"eyeBlink": 1.4}),
    (1.5, {"eyeBlinkLeft": 1.6}),
    (
        2,
        {
            "eyeBlinkLeft": 2,
            "eyeSquint": 0.8,
            "cheekSquintLeft": 1,
            "browDown": 0.4,
            "browDownLeft": 1,
            "mouthSmileLeft": 0.4,
        },
    ),
    (1, {"eyeBlinkLeft": 2, "eyeSquint": 1, "cheekSquintLeft": 1, "browDown": 1, "noseSneerLeft": 0.7}),
    (0.7, {"eyeBlink": 2, "eyeSquint": 1, "cheekSquint": 0.8, "browDown": 0.9, "noseSneer": 0.4}),
    (1.5, {"eyeSquint": 1}),
    (0.6, {"eyeSquintLeft": 1}),
    (2, {"eyeWide": 1}),
    (0.4, {"eyeWideLeft": 1}),
]
_BROWS: Gestures = [
    (8, {}),
    (2.5, {"browInnerUp": 1, "browOuterUp": 1}),
    (1, {"browInnerUp": 1}),
    (0.7, {"browOuterUp": 1}),
    (1, {"browOuterUpLeft": 1}),
    (2, {"browDown": 1}),
    (0.7, {"browDownLeft": 1}),
]
_RIVALS = [("jawLeft", "jawRight"), ("mouthLeft", "mouthRight"), ("eyeWide", "eyeBlink"), ("browDown", "browOuterUp")]
JAW_OPEN, MOUTH_CLOSE, TONGUE = (EXPRESSIONS.index(name) for name in ("jawOpen", "mouthClose", "tongueOut"))
BLINK = matching("eyeBlink")
FULL_GAZE = 0.6  # radians that an eye turns at a weight of 1


def _table(gestures: Gestures) -> tuple[Tensor, Tensor]:
    table = torch.zeros(len(gestures), len(EXPRESSIONS))
    for row, (_, reaches) in enumerate(gestures):
        for pattern, reach in reaches.items():
            table[row, matching(pattern)] = reach
    return torch.tensor([float(odds) for odds, _ in gestures]), table


_TABLES = {"mouth": _table(_MOUTH), "lids": _table(_LIDS), "brows": _table(_BROWS)}


def _gesture(part: str, dice: Dice) -> Tensor:
    odds, table = _TABLES[part]
    chosen = table[dice.pick(odds)]
    chosen = torch.where(dice.chance(0.5, 1) > 0, chosen, chosen[:, MIRROR])
    variation = dice.uniform(0.55, 1.15, len(EXPRESSIONS))
    return chosen * dice.uniform(0.02, 1.2, 1).sqrt() * (variation + variation[:, MIRROR]) / 2


def draw_expressions(dice: Dice, gaze_free: Tensor, mixed: float) -> Tensor:
    """Weights (n, 54). The eyes stay as they are where `gaze_free` (n, 1) is 0; a share is `mixed` freely."""
    weights = _gesture("mouth", dice) + _gesture("lids", dice) + _gesture("brows", dice)
    weights += _gesture("mouth", dice) * dice.chance(0.3, 1) * dice.uniform(0.2, 0.9, 1)
    # Free mixes of single shapes keep channels apart that gestures move together.
    mix = dice.uniform(0.15, 1, len(EXPRESSIONS)) * (dice.uniform(0, 1, len(EXPRESSIONS)) < dice.uniform(0.05, 0.25, 1))
    mix = torch.lerp(mix, mix.maximum(mix[:, MIRROR]), dice.chance(0.4, 1))
    mix[:, TONGUE] *= dice.chance(0.3)
    weights = torch.lerp(weights, mix, dice.chance(mixed, 1)).clamp(0, 1)

    sideways, upward = (dice.normal(0.38, 2) * dice.chance(0.8, 1) * gaze_free).clamp(-1, 1).chunk(2, 1)
    for pattern, amount in (
        ("InRight|OutLeft", sideways),
        ("InLeft|OutRight", -sideways),
        ("Up", upward),
        ("Down", -upward),
    ):
        weights[:, matching(f"eyeLook({pattern})")] = amount.clamp(min=0).expand(-1, 2)
    weights[:, matching("eyeWide")] *= gaze_free
    for one, other in _RIVALS:
        lead = weights[:, matching(one)] - weights[:, matching(other)]
        weights[:, matching(one)], weights[:, matching(other)] = lead.clamp(min=0), (-lead).clamp(min=0)

    weights[:, TONGUE] *= weights[:, TONGUE] > 0.2
    tongue_in = (weights[:, TONGUE, None] == 0).float()
    weights[:, matching("cheekPuff|mouth(Close|Roll|Shrug|Press|Pucker)")] *= tongue_in
    weights[:, JAW_OPEN] = weights[:, JAW_OPEN].maximum(0.14 * (1 - tongue_in[:, 0]))
    # Puffed cheeks need sealed lips.
    leaks = matching("jawOpen|mouth(Funnel|LowerDown|UpperUp)")
    weights[:, leaks] *= (1 - 3 * weights[:, matching("cheekPuff")].amax(1, keepdim=True)).clamp(min=0)
    weights[:, MOUTH_CLOSE] = weights[:, MOUTH_CLOSE].minimum(weights[:, JAW_OPEN])
    return weights


def as_wink(blink: Tensor) -> Tensor:
    """Blink labels (n, 2) in which an eye that only narrows beside a shut one counts as open."""
    return blink * (1 - 0.8 * ramp(blink.flip(1), 0.7, 0.95) * ramp(blink, 0.65, 0.45))


def gaze_of(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Yaw and pitch of the eyes, in radians."""

    def mean(pattern: str) -> Tensor:
        return weights[:, matching(f"eyeLook({pattern})")].mean(1)

    return (mean("InRight|OutLeft") - mean("InLeft|OutRight")) * FULL_GAZE, (
        mean("Up") - mean("Down")
    ) * FULL_GAZE * 0.75

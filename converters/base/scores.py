"""The peer's scores as labels in the expression space."""

from collections.abc import Mapping

import torch
from torch import Tensor

from converters.base import shards
from converters.base.dice import ramp
from converters.base.expressions import TONGUE
from converters.base.samples import Samples
from edge.tracking.space import EXPRESSIONS, FROM_ARKIT, matching

# Channels: the peer's score at rest, its score at full strength, and how far to trust it.
_SCALE = {
    "": (0.0, 1.0, 1.0),
    "eyeBlink": (0.03, 0.72, 1.0),
    "eyeLook": (0.02, 1.0, 1.0),
    "eyeSquint": (0.06, 1.1, 1.0),
    "eyeWide": (0.0, 0.5, 0.5),
    "jawOpen": (0.0, 0.9, 1.0),
    "mouthPucker": (0.0, 1.15, 0.7),
    "mouth(Frown|Dimple|Funnel|Left|Right)": (0.0, 0.8, 0.8),
    "jaw(Left|Right)": (0.0, 0.8, 0.2),
    # The peer is blind to these, but few photos show them.
    "jawForward|mouthClose|noseSneer|cheekSquint": (0.0, 1.0, 0.1),
    "cheekPuff|tongueOut": (0.0, 1.0, 0.75),
}
# The peer's share in the label of a render that looks like a photo. The rest is the exact weight.
_SAY = {
    "": (0.0,),
    "brow|eyeSquint|eyeLookDown|mouth(?!Close)": (0.85,),
    "eyeWide|eyeLook(In|Out|Up)|jawOpen|mouth(Funnel|Roll|Frown|Left|Right)": (0.55,),
}


def _by_channel(table: Mapping[str, tuple[float, ...]]) -> Tensor:
    columns = torch.zeros(len(EXPRESSIONS), len(table[""]))
    for pattern, row in table.items():
        columns[matching(pattern)] = torch.tensor(row)
    return columns.T


_REST, _FULL, TRUST = _by_channel(_SCALE)


def as_labels(scores: shards.Columns, yaw: Tensor) -> Tensor:
    found = torch.tensor(scores["found"])
    expression: Tensor = (torch.tensor(scores["weights"] @ FROM_ARKIT) - _REST) / (_FULL - _REST)
    expression[:, matching("cheekSquint")] = 0.4 * expression[:, matching("mouthSmile")]
    expression[found] -= _turn_bias(expression[found], yaw[found, None])
    return expression.clamp(-0.05, 1.08)


def _turn_bias(expression: Tensor, yaw: Tensor) -> Tensor:
    """What the peer adds on a turned head: lopsidedness everywhere, and raised brows."""
    terms = torch.cat([torch.ones_like(yaw), yaw, yaw * yaw.abs(), yaw.abs(), yaw.square()], 1)
    slopes = terms.pinverse() @ expression
    # People do smile more when they face the camera, and do look back at it.
    slopes[0] = slopes[3:, matching("(?!brow)")] = slopes[:, matching("eyeLook")] = 0
    bias: Tensor = (terms @ slopes).clamp(min=0)
    return bias


def reconcile(renders: Samples, scores: shards.Columns) -> None:
    """Move the labels of photo-like renders towards the peer's reading of them.

    The peer divides a movement among channels otherwise than the 3DMM does. Taught both ways on pictures that look
    alike, the network learns neither well.
    """
    say = _by_channel(_SAY) * torch.tensor(scores["found"])[:, None] * ramp(renders.pose[:, :1].abs(), 0.9, 0.5)
    say[:, matching("jaw|mouth")] *= renders.expression[:, TONGUE, None] == 0
    renders.expression.lerp_(as_labels(scores, renders.pose[:, 0]), say)

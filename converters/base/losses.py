"""What the base model is trained to minimise."""

import torch
from torch import Tensor
from torch.nn import functional

from converters.base.batches import Batch
from converters.base.dice import ramp
from converters.base.expressions import BLINK
from converters.base.morphable import LEVEL
from edge.tracking.space import EXPRESSIONS, matching

_EMPHASIS = {
    "eyeBlink": 3.0,
    "jawOpen|mouthSmile|tongueOut|cheekPuff": 1.6,
    "brow": 1.3,
    "jaw(Left|Right|Forward)|mouth(Press|Roll|Close|Frown|Dimple)|eyeWide|nose": 1.5,
}
_WINK_EMPHASIS = 2.0
_PEOPLE_FIRST = 0.6  # more weight for pictures that look like photos


def _robust(error: Tensor, corner: float) -> Tensor:
    """Like the absolute error beyond `corner`, and smooth within it."""
    return (error.square() + corner**2).sqrt() - corner


class BaseLoss:
    def __init__(self, device: torch.device) -> None:
        self._lids = torch.tensor(BLINK, device=device)
        self._level = torch.tensor([0, LEVEL], device=device)
        self._emphasis = torch.ones(len(EXPRESSIONS), device=device)
        for pattern, weight in _EMPHASIS.items():
            self._emphasis[matching(pattern)] = weight

    def __call__(self, outputs: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        faces = batch.faces
        presence = outputs["presence"].flatten()
        got = {name: values.flatten(1)[: len(faces)] for name, values in outputs.items()}
        error = got["expression"] - faces.expression
        trust = faces.expression_trust * self._emphasis * (1 + _PEOPLE_FIRST * faces.photo_like[:, None])
        lids = faces.expression[:, self._lids]
        trust[:, self._lids] *= 1 + _WINK_EMPHASIS * ramp(lids.diff().abs(), 0.5, 0.8)
        # A pair shows one person, so its two errors should be equal: an offset that calibration removes. What
        # differs is jitter, or a missed change of expression.
        drift, pair_trust = error[::2] - error[1::2], trust[::2].minimum(trust[1::2])
        placed, on_model = faces.shape_trust.chunk(2, 1)
        place_error, pose_error = got["place"] - faces.place, got["pose"] - faces.pose - self._level
        identity_error = torch.where(faces.identity.isnan(), 0, got["identity"] - faces.identity.nan_to_num())
        is_face = (torch.arange(len(presence), device=presence.device) < len(faces)).float()
        # A face that is too dark or hidden to see counts for little, or blank pictures would pass for faces.
        weight = torch.where(is_face > 0, 0.5 * presence.detach().sigmoid().clamp(min=0.1), 12)
        return {
            "expression": 10 * ((0.5 * _robust(error, 0.06) + 2.2 * error.square()) * trust).mean(),
            "pairs": 5 * ((0.5 * _robust(drift, 0.02) + 2 * drift.square()) * pair_trust).mean(),
            "pose": 2 * (_robust(pose_error, 0.02) * placed).mean(),
            "place": 3 * (_robust(place_error, 0.01) * placed).mean(),
            "landmarks": 3 * (_robust(got["landmarks"] - faces.landmarks.flatten(1), 0.01) * on_model).mean(),
            "identity": 0.1 * (identity_error.square() * on_model).mean(),
            "no face": 0.1 * outputs["expression"][len(faces) :].square().mean(),
            "presence": functional.binary_cross_entropy_with_logits(presence, is_face * 0.998 + 0.001, weight),
        }

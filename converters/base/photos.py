"""Packed photos as training samples."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from converters.base import shards
from converters.base.dice import ramp
from converters.base.expressions import BLINK
from converters.base.fit import fit, matching_vertices
from converters.base.label import decode
from converters.base.morphable import Morphable
from converters.base.samples import IDENTITY_OUTPUTS, Samples
from converters.base.scores import TRUST, as_labels
from edge.tracking.space import matching

_UNKNOWN_PLACE = (0.0, 0.0, 1.0, 0.0)  # portrait sets are aligned, so a face that the peer missed is about here


@dataclass(frozen=True)
class Photos:
    samples: Samples
    identity: Tensor  # all fitted coefficients
    residual: Tensor


def load_images(folder: Path) -> tuple[Tensor, shards.Columns]:
    """Every packed set in `folder`, decoded, with its labels."""
    packs = [pack for subset in sorted(folder.glob("*")) or [folder] for pack in shards.each(subset)]
    encoded = [piece.tobytes() for pack in packs for piece in np.split(pack["webp"], pack["ends"][:-1])]
    with ThreadPoolExecutor() as pool:
        images = torch.from_numpy(np.stack(list(pool.map(decode, encoded))))
    labels = {name: np.concatenate([pack[name] for pack in packs]) for name in ("found", "weights", "points")}
    return images.permute(0, 3, 1, 2), labels


def load_photos(folder: Path, model: Morphable, data: Path) -> Photos:
    images, labels = load_images(folder)
    found = torch.tensor(labels["found"])
    fitted = fit(model, matching_vertices(model, data), torch.tensor(labels["points"]).float()[found])

    def for_all(column: Tensor) -> Tensor:
        full = column.new_zeros(len(found), *column.shape[1:])
        full[found] = column
        return full

    pose, place = for_all(fitted.pose), for_all(fitted.place)
    expression = as_labels(labels, pose[:, 0])
    # The peer shares a wink between the eyes.
    lead = expression[:, BLINK] - expression[:, BLINK].flip(1)
    expression[:, BLINK] += lead * ramp(lead.abs(), 0.3, 0.55) * ramp(pose[:, :1].abs(), 0.4, 0.2)
    place[~found] = place.new_tensor(_UNKNOWN_PLACE)
    frontal = ramp(pose[:, :1].abs(), 1.1, 0.5).clamp(min=0.2)  # the peer's scores drift on turned faces
    trust = TRUST * frontal * found[:, None]
    # The peer misreads a mouth that does what it cannot see.
    for pattern in ("tongueOut", "cheekPuff"):
        spotted = expression[:, matching(pattern)].amin(1) > 0.5
        trust[spotted.nonzero(), torch.tensor(matching("jaw|mouth"))] *= 0.3
        trust[spotted.nonzero(), torch.tensor(matching(pattern))] = 1
    samples = Samples(
        image=images,
        expression=expression.clamp(-0.05, 1.08),
        expression_trust=trust,
        pose=pose,
        place=place,
        landmarks=for_all(fitted.landmarks),
        identity=for_all(fitted.identity[:, :IDENTITY_OUTPUTS]),
        shape_trust=found[:, None].float().repeat(1, 2),
        photo_like=torch.ones_like(found),
    )
    return Photos(samples, for_all(fitted.identity), for_all(fitted.residual))

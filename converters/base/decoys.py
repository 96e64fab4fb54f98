"""Pieces of scenes that the shipped model takes for a face. Random pieces hardly ever are, and so teach little."""

import numpy as np
import torch
from torch import Tensor

from converters.base.lettering import letter
from edge.tracking.base import Base
from edge.tracking.crop import Crop, cut

DECOY_SPAN = 1.25  # of a crop
_PIXELS = 160
_TRIES = 4  # on each scene, and again with letters over it
_FOOLED = 0.1  # presence


def find_decoys(scenes: Tensor) -> Tensor:
    """uint8 (n, 3, size, size). The crop moves as tracking would move it, towards whatever looks most like a face."""
    base, random = Base(), np.random.default_rng(int(torch.randint(2**31, ())))
    pictures = list(scenes.permute(0, 2, 3, 1).contiguous().numpy())
    decoys = [cut(pictures[0], Crop(0, 0, _PIXELS, 0), _PIXELS, _PIXELS)]  # never none
    for plain in pictures:
        for scene in (plain, letter(plain, int(random.integers(2**31)))):
            for x, y, size in random.uniform((0.15, 0.15, 0.25), (0.85, 0.85, 0.9), (_TRIES, 3)) * len(scene):
                reading = base.read(scene, base.read(scene, Crop(x, y, size, 0)).place)
                if reading.presence > _FOOLED / 20:
                    reading = base.read(scene, reading.place)
                if reading.presence > _FOOLED:
                    around = reading.crop._replace(size=reading.crop.size * DECOY_SPAN)
                    decoys.append(cut(scene, around, _PIXELS, _PIXELS))
    return torch.from_numpy(np.stack(decoys)).permute(0, 3, 1, 2)

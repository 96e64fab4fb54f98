"""Using each augmented picture more than once, because on a CPU it costs more to make than to learn from."""

import threading
from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import replace

import torch

from converters.base.batches import Batch, Batches
from converters.base.samples import Samples
from edge.tracking.crop import CROP_PIXELS

_USES = 4
_PIECES = 4  # of a batch, which come back apart
_MOST_WAITING = 1200  # pieces; so many that one's uses lie far apart
_SHIFT = 3  # pixels; within one of the first layer's patches, so that it sees something new


class Echoes:
    """Several threads may draw at once, while `maker` prepares the next batches."""

    def __init__(self, batches: Batches, size: int, maker: Executor) -> None:
        self._batches, self._size, self._maker, self._lock = batches, size, maker, threading.Lock()
        self._coming = deque[Future[list[Batch]]]()
        self._waiting, self._wanted = list[Batch](), _PIECES

    def draw(self) -> Batch:
        with self._lock:
            self._wanted = min(self._wanted + 1, _MOST_WAITING)
            while len(self._waiting) < self._wanted:
                self._coming += [self._maker.submit(self._make) for _ in range(6 - len(self._coming))]
                self._waiting += self._coming.popleft().result() * _USES
            pieces = [self._waiting.pop(int(torch.randint(len(self._waiting), ()))) for _ in range(_PIECES)]
        faces = self._batches.flip(Samples.join(_shifted(piece.faces) for piece in pieces))
        return Batch(faces, torch.cat([piece.absent for piece in pieces]))

    def _make(self) -> list[Batch]:
        batch = self._batches.draw(self._size)
        faces, absent = replace(batch.faces, image=batch.faces.image.round_().char()), batch.absent.round_().char()
        pairs = torch.arange(len(faces)).view(-1, 2)
        return [Batch(faces[pairs[start::_PIECES].flatten()], absent[start::_PIECES]) for start in range(_PIECES)]


def _shifted(faces: Samples) -> Samples:
    right, down = torch.randint(-_SHIFT, _SHIFT + 1, (2,)).tolist()
    image = faces.image.roll((down, right), (2, 3))
    shift = torch.tensor([right, down, 0, 0]) * (2 / CROP_PIXELS)
    return replace(faces, image=image, place=faces.place + shift, landmarks=faces.landmarks + shift[:2])

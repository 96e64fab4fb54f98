"""Labelled pictures held on the training device."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import torch
from torch import Tensor

IDENTITY_OUTPUTS = 20


@dataclass
class Samples:
    """Coordinates follow `morphable`. A trust is the weight of a label in the loss; 0 means unknown."""

    image: Tensor  # uint8 (n, 3, size, size), B, G, R
    expression: Tensor
    expression_trust: Tensor
    pose: Tensor
    place: Tensor
    landmarks: Tensor
    identity: Tensor
    shape_trust: Tensor  # (n, 2): of pose and place, then of landmarks and identity
    photo_like: Tensor  # a photo, or a head that wears one

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def from_arrays(cls, columns: Mapping[str, Any]) -> Self:
        return cls(**{name: torch.from_numpy(column) for name, column in columns.items()})

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def gather(cls, parts: Iterable[Self], count: int) -> Self:
        """The first `count` of them, without the second copy in memory that `join` needs."""
        whole, done = None, 0
        for part in parts:
            if whole is None:
                whole = part[torch.zeros(count, dtype=torch.long)]
            for name, column in vars(part[: max(count - done, 0)]).items():
                getattr(whole, name)[done : done + len(column)] = column
            done += len(part)
        assert whole is not None
        return whole

    def to(self, device: torch.device) -> Self:
        return type(self)(**{name: column.to(device) for name, column in vars(self).items()})

"""Random numbers on the training device, one row for each picture."""

import torch
from torch import Tensor


class Dice:
    def __init__(self, count: int, device: torch.device | str = "cpu") -> None:
        self.count, self.device = count, device

    def uniform(self, low: float = 0.0, high: float = 1.0, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).uniform_(low, high)

    def normal(self, deviation: float = 1.0, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).normal_(0, deviation)

    def chance(self, probability: float, *shape: int) -> Tensor:
        """1.0 or 0.0."""
        return torch.empty(self.count, *shape, device=self.device).bernoulli_(probability)

    def below(self, limit: int) -> Tensor:
        return torch.randint(limit, (self.count,), device=self.device)

    def pick(self, odds: Tensor) -> Tensor:
        total = odds.cumsum(0)
        return torch.searchsorted(total, self.uniform() * total[-1]).clamp(max=len(odds) - 1)


def ramp(values: Tensor, start: float | Tensor, end: float | Tensor) -> Tensor:
    """0 at `start`, 1 at `end`, flat beyond them."""
    return ((values - start) / (end - start)).clamp(0, 1)

"""Batch norm and ReLU6 as one step over bfloat16, for training on a CPU, where PyTorch's own take twice as long.

Numba has no bfloat16, so the kernels take its bits, which are the top half of a float32's.
"""

import math
from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor, nn

from converters.rigs.raster import kernel
from firmware_bridge.common.arrays import Floats, Ints

_F, _BITS = np.float32, np.uint32
_PIXELS_IN_A_ROW = 16  # one pixel's channels are too few to fill the vector loops


@register_jitable
def _widened(bits: int) -> np.float32:
    return _BITS(bits << 16).view(_F)


@register_jitable
def _narrowed(value: np.float32) -> np.uint32:
    return _BITS(_F(value).view(_BITS) + _BITS(0x8000)) >> _BITS(16)


@register_jitable
def _passed(slope: int, shown: np.float32, low: np.float32, high: np.float32) -> np.float32:
    """What the clamp lets back of a slope."""
    widened: np.float32 = _widened(slope)
    return widened if (low < shown) & (shown < high) else _F(0)


@kernel
def _moments(rows: Ints, sums: Floats) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            value = _widened(rows[r, i])
            sums[0, i] += value
            sums[1, i] += value * value


@kernel
def _forward(rows: Ints, line: Floats, low: np.float32, high: np.float32, result: Ints) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            result[r, i] = _narrowed(min(max(_widened(rows[r, i]) * line[0, i] + line[1, i], low), high))


@kernel
def _slope_moments(rows: Ints, slopes: Ints, line: Floats, low: np.float32, high: np.float32, sums: Floats) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            value = _widened(rows[r, i])
            slope = _passed(slopes[r, i], value * line[0, i] + line[1, i], low, high)
            sums[0, i] += slope
            sums[1, i] += slope * value


@kernel
def _backward(rows: Ints, slopes: Ints, lines: Floats, low: np.float32, high: np.float32, result: Ints) -> None:
    for r in range(len(rows)):
        for i in range(rows.shape[1]):
            value = _widened(rows[r, i])
            slope = _passed(slopes[r, i], value * lines[0, i] + lines[1, i], low, high)
            result[r, i] = _narrowed(slope * lines[0, i] - value * lines[2, i] - lines[3, i])


class _NormAndClamp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: nn.BatchNorm2d, relu: bool) -> Tensor:
        assert norm.running_mean is not None and norm.running_var is not None and norm.momentum is not None
        rows, result = _rows(x), torch.empty_like(x, memory_format=torch.channels_last)
        ctx.low, ctx.high = (_F(0), _F(6)) if relu else (_F(-1e30), _F(1e30))
        sums = np.zeros((2, rows.shape[1]), _F)
        _moments(rows, sums)
        mean, square = _by_channel(sums, len(bias)) / (x.numel() // len(bias))
        variance = np.maximum(square - mean * mean, 0)
        norm.running_mean.lerp_(torch.from_numpy(mean), norm.momentum)
        norm.running_var.lerp_(torch.from_numpy(variance), norm.momentum)
        ctx.rows, ctx.mean, ctx.spread = rows, mean, np.sqrt(variance + norm.eps)
        gain = weight.detach().numpy() / ctx.spread
        ctx.line = np.stack([gain, bias.detach().numpy() - gain * mean])
        _forward(rows, _along(rows, ctx.line), ctx.low, ctx.high, _rows(result))
        return result

    @staticmethod
    def backward(ctx: Any, *slope: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        rows, slopes, channels = ctx.rows, _rows(slope[0]), len(ctx.mean)
        sums, result = np.zeros((2, rows.shape[1]), _F), torch.empty_like(slope[0], memory_format=torch.channels_last)
        _slope_moments(rows, slopes, _along(rows, ctx.line), ctx.low, ctx.high, sums)
        of_bias, product = _by_channel(sums, channels)
        of_weight, share = (product - of_bias * ctx.mean) / ctx.spread, ctx.line[0] / (rows.size // channels)
        tilt = share * of_weight / ctx.spread
        lines = np.vstack([ctx.line, tilt, share * of_bias - tilt * ctx.mean])
        _backward(rows, slopes, _along(rows, lines), ctx.low, ctx.high, _rows(result))
        return result, torch.from_numpy(of_weight), torch.from_numpy(of_bias), None, None


def _rows(x: Tensor) -> Ints:
    length = x.shape[1] * math.gcd(x.numel() // x.shape[1], _PIXELS_IN_A_ROW)
    return x.detach().permute(0, 2, 3, 1).contiguous().view(-1, length).view(torch.uint16).numpy()


def _along(rows: Ints, by_channel: Floats) -> Floats:
    return np.tile(by_channel, rows.shape[1] // by_channel.shape[1])


def _by_channel(sums: Floats, channels: int) -> Floats:
    return np.asarray(sums.reshape(2, -1, channels).sum(1))


def norm_and_clamp(x: Tensor, norm: nn.BatchNorm2d, *, relu: bool) -> Tensor:
    """What `norm` gives in training, then ReLU6 if asked."""
    result: Tensor = _NormAndClamp.apply(x, norm.weight, norm.bias, norm, relu)  # type: ignore[no-untyped-call]
    return result

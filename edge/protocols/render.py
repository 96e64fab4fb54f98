"""The kernel that writes every datagram. In Python, five encoders took an eighth of the base model's time."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from edge.motion.compiled import compiled
from edge.protocols.layout import BOOLEAN, FLOAT32, INT32, WEIGHTS
from firmware_bridge.common.arrays import Floats

Bytes: TypeAlias = NDArray[np.uint8]

_WIDEST = 20  # bytes of one number
_INDEX_BYTES = 48  # where each of the six parts starts
_WORDS = np.frombuffer(b"falsetrue", np.uint8)
_MINUS, _POINT, _ZERO = b"-.0"


def gather(
    fields: Sequence[Sequence[int]], scales: Sequence[float], fixed: bytes, channels: int
) -> tuple[Bytes, Floats, Floats, Bytes]:
    """One block for `render`, since numba takes longer over five arguments than over a datagram.

    Also returns its parts that change: the numbers before the weights, the weights, and the datagram.
    Each field is: where its preceding `fixed` bytes end, its number, a number to subtract, and its form.
    """
    tables = [np.zeros(WEIGHTS), np.array(scales, float), np.array(fields, np.int32), np.zeros(channels, np.float32)]
    parts = [*(table.tobytes() for table in tables), fixed, bytes(len(fixed) + _WIDEST * len(fields))]
    starts = np.cumsum([_INDEX_BYTES, *map(len, parts[:-1])], dtype=np.int64)
    memory = np.frombuffer(bytearray().join([starts.tobytes(), *parts]), np.uint8)
    _, numbers, _, _, weights, _, out = np.split(memory, starts)
    return memory, numbers.view(np.float64), weights.view(np.float32), out


@register_jitable
def _number(numbers: Floats, weights: Floats, place: int) -> float:
    return float(numbers[place] if place < WEIGHTS else weights[place - WEIGHTS])


@compiled("i8(u1[::1])")
def render(memory: Bytes) -> int:
    """Writes the datagram, and returns its length."""
    at = memory[:_INDEX_BYTES].view(np.int64)
    numbers, scales = memory[at[0] : at[1]].view(np.float64), memory[at[1] : at[2]].view(np.float64)
    fields, weights = memory[at[2] : at[3]].view(np.int32), memory[at[3] : at[4]].view(np.float32)
    fixed, out = memory[at[4] :], memory[at[5] :]
    taken = end = 0
    for row in range(len(scales)):
        count, place, minus, form = (
            fields[4 * row] - taken,
            fields[4 * row + 1],
            fields[4 * row + 2],
            fields[4 * row + 3],
        )
        for i in range(count):
            out[np.uint64(end + i)] = fixed[np.uint64(taken + i)]  # unsigned indices let the copy be vectorised
        taken, end = taken + count, end + count
        if row == len(scales) - 1:
            break
        value = (_number(numbers, weights, place) - _number(numbers, weights, minus)) * scales[row] + 0.0
        if not abs(value) < 1e15:
            value = 0.0
        if form in (FLOAT32, INT32):
            bits = int(value) if form == INT32 else int(np.float32(value).view(np.int32))
            for i in range(4):
                out[end + i] = bits >> (24 - 8 * i) & 0xFF
            end += 4
        elif form == BOOLEAN:
            for i in range(5, 9) if value else range(5):
                out[end] = _WORDS[i]
                end += 1
        else:
            whole = int(abs(value) + 0.5)  # the scale includes the decimals
            if value < 0 and whole:
                out[end] = _MINUS
                end += 1
            digits, rest = 1, whole
            while rest > 9 or digits <= form:
                digits, rest = digits + 1, rest // 10
            end += digits + (form > 0)
            for i in range(digits):
                out[end - 1 - i - (0 < form <= i)] = _ZERO + whole % 10
                whole //= 10
            if form:
                out[end - 1 - form] = _POINT
    return end

"""A datagram described once, as fixed bytes with numbers between them, and written quickly for each frame."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from edge.frame import Frame

FLOAT32, INT32, BOOLEAN = -1, -2, -3  # big-endian, and JSON's words. A form from 0 up is text with so many decimals.
_EXTRAS = 15


class Number(NamedTuple):
    """scale × (the frame's number at `place` − the one at `minus`). Place 0 is always zero."""

    place: int
    scale: float = 1.0
    minus: int = 0
    form: int = FLOAT32

    def times(self, factor: float) -> "Number":
        return self._replace(scale=self.scale * factor)

    def __neg__(self) -> "Number":
        return self.times(-1)

    def written(self, form: int) -> "Number":
        return self._replace(form=form)

    def of(self, frame: Frame) -> float:
        """For the difference of two weights."""
        return self.scale * float(frame.values[self.place - WEIGHTS] - frame.values[self.minus - WEIGHTS])


Part: TypeAlias = bytes | Number

YAW, PITCH, ROLL, X, Y, Z = map(Number, range(1, 7))
EXTRA = tuple(map(Number, range(7, 7 + _EXTRAS)))  # what an encoder passes besides the frame
WEIGHTS = 7 + _EXTRAS


def weight(index: int, minus: int | None = None) -> Number:
    return Number(WEIGHTS + index, minus=0 if minus is None else WEIGHTS + minus)


def text(pattern: bytes, *numbers: Number, form: int) -> list[Part]:
    """The pattern with a number in place of each `%`."""
    first, *others = pattern.split(b"%")
    pairs = zip(numbers, others, strict=True)
    return [first, *(part for number, after in pairs for part in (number.written(form), after))]


def binary_size(parts: Iterable[Part]) -> int:
    return sum(len(part) if isinstance(part, bytes) else 4 for part in parts)


class Layout:
    def __init__(self, parts: Sequence[Part], channels: int, extras: int = 0) -> None:
        from edge.protocols.render import gather, render  # these bring numba, which a decoder can do without

        fixed, fields, scales = bytearray(), [], []
        for part in (*parts, Number(0)):  # the last field only ends the fixed bytes
            if isinstance(part, bytes):
                fixed += part
            else:
                fields.append((len(fixed), part.place, part.minus, part.form))
                scales.append(part.scale * 10 ** max(part.form, 0))
        self._memory, numbers, weights, out = gather(fields, scales, bytes(fixed), channels)
        self._header, self._weights, self._pack = numbers[1:].data, weights, struct.Struct(f"{6 + extras}d").pack_into
        self._render, self.content = render, out.data

    def write(self, frame: Frame, *extras: float) -> memoryview:
        """A view of `content`, which the next call overwrites."""
        self._weights[...] = frame.values
        self._pack(self._header, 0, *(frame.head + frame.position + extras))
        return self.content[: self._render(self._memory)]

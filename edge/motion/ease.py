"""A number that glides to its target. It is a function of time, so every frame rate sees the same curve."""

import math

_ARRIVED = 10.0  # rate × time
_SETTLE = 4.744  # rate × time at which a critically damped spring has gone 95% of the way


class Ease:
    def __init__(self, value: float = 0.0) -> None:
        self.target = value
        self._since, self._offset, self._slope, self._rate = -math.inf, 0.0, 0.0, 1.0

    def at(self, now: float) -> float:
        phase = (now - self._since) * self._rate
        if phase > _ARRIVED:
            return self.target
        if phase <= 0:
            return self.target + self._offset
        return self.target + (self._offset + self._slope * phase) * math.exp(-phase)

    def share(self, now: float) -> float:
        """For targets from 0 to 1, which the glide may overshoot."""
        if (now - self._since) * self._rate > _ARRIVED:
            return self.target
        return min(max(self.at(now), 0.0), 1.0)

    def aim(self, target: float, now: float, seconds: float) -> None:
        """Go 95% of the way in `seconds`, from the present value and speed."""
        rate = _SETTLE / seconds
        if target == self.target and rate == self._rate:
            return
        phase = min(max((now - self._since) * self._rate, 0), 50)
        speed = (self._slope * (1 - phase) - self._offset) * math.exp(-phase)  # for each unit of phase
        self._offset = self.at(now) - target
        # A slower spring takes over less speed, or it would coast far past both ends.
        self._slope = self._offset + speed * min(self._rate / rate, 1)
        self.target, self._since, self._rate = target, now, rate


def smoothstep(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)

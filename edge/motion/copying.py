"""The visitor's face as a layer: smoothed, faded in and out, and never jumping from one person to the next."""

import math

import numpy as np

from edge.motion.ease import Ease, smoothstep
from edge.motion.pose import CHANNELS, SeenFace
from edge.motion.settings import MotionSettings
from edge.motion.smoother import FaceSmoother
from edge.motion.sources import Source
from firmware_bridge.common.arrays import Floats

FADE_IN, _FADE_OUT, _HAND_OVER = 0.25, 0.4, 0.3  # seconds
_HOLD = 0.15  # a face missed for a few frames is held


class Copier:
    def __init__(self, settings: MotionSettings, glide: bool) -> None:
        self.source = Source(settings, "camera")
        self._say = None if self.source.weight * self.source.region.min() == 1 else self.source.region
        self._smoother = FaceSmoother(settings.smoothing)
        self._glide = glide
        self._presence = Ease()
        self._latest: Floats = np.zeros(len(CHANNELS), np.float32)
        self._shown = self._from = self._latest
        self._blend = (-math.inf, 1.0)  # when the way from `_from` to `_latest` began, and how long it takes
        self._handed_over = -math.inf
        self._visitor: int | None = None
        self._stepped = self._seen = -math.inf
        self.until = -math.inf  # when the face in hand counts as gone

    def see(self, face: SeenFace, seconds: float, *, at_once: bool) -> Floats:
        """Returns the smoothed face."""
        smoothed = self._smoother.follow(face, seconds)
        if at_once:
            self._presence = Ease(1.0)
        elif (face.visitor != self._visitor or seconds > self.until) and self._presence.at(seconds) > 0.01:
            self._from, self._blend = self._shown, (seconds, _HAND_OVER)
            self._handed_over = seconds + _HAND_OVER
        elif self._glide and self._handed_over < seconds <= self.until:
            self._from, self._blend = self._shown, (self._stepped, min(max(seconds - self._seen, 1e-3), 0.1))
        self._latest = smoothed
        self._presence.aim(1.0, seconds, FADE_IN)
        self._visitor, self._seen, self.until = face.visitor, seconds, seconds + self.source.timeout
        return smoothed

    def miss(self, seconds: float) -> None:
        self.until = min(self.until, max(self._seen + _HOLD, seconds))

    def step(self, now: float, level: float) -> Floats | None:
        self._stepped = now
        if now > self.until and self._presence.target:
            self._presence.aim(0.0, self.until, _FADE_OUT)
        level *= self._presence.share(now) * self.source.weight
        share = (now - self._blend[0]) / self._blend[1]
        self._shown = self._latest
        if share < 1:
            share = smoothstep(share) if now < self._handed_over else max(share, 0.0)
            self._shown = self._from + (self._latest - self._from) * share
        if level <= 0:
            return None
        copied = self._shown if level == 1 else self._shown * level
        return copied if self._say is None else copied * self._say

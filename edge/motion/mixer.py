"""Everything that moves the face, in one object that has no I/O and is handed its time."""

from collections.abc import Collection
from typing import NamedTuple

from edge.frame import Triple
from edge.motion.copying import FADE_IN, Copier
from edge.motion.ease import Ease
from edge.motion.emotions import Emotions
from edge.motion.gaze import LOOKS
from edge.motion.idle import Fidget, LoopedTake
from edge.motion.layers import Layers
from edge.motion.look import Attention, Look
from edge.motion.messages import Cancel, Emotion, Event, Gaze, Message, SetMode, Speech, Weights
from edge.motion.overrides import Overrides
from edge.motion.pose import CHANNELS, REST_DISTANCE, YAW, SeenFace, X, split
from edge.motion.settings import MotionSettings
from edge.motion.sources import Source
from edge.motion.speech import Voice
from edge.motion.visits import Visits
from firmware_bridge.common.arrays import Floats

_MODE_CHANGE = 0.6  # seconds


class Motion(NamedTuple):
    expression: Floats  # not to be changed in place
    head: Triple
    position: Triple
    found: bool  # a face is held
    active: bool  # a visitor or a control input moves the face; idle motion and a fading mood do not count
    events: tuple[Event, ...]
    layers: Layers


class Mixer:
    """`glide` fills in between camera frames, for an output rate above the camera's.

    `rig_channels` are those of every adapter in use, which raw weights may name. `seed` fixes the idle motion.
    """

    def __init__(
        self,
        settings: MotionSettings | None = None,
        *,
        rig_channels: Collection[str] = (),
        glide: bool = False,
        seed: int | None = None,
    ) -> None:
        self._settings = settings = settings or MotionSettings()
        self._events: list[Event] = []
        self.visits = Visits(settings, self._events)
        self._copier = Copier(settings, glide)
        self._copying = Ease(float(settings.mode == "copy"))
        self._attention = Attention(settings.attend)
        idle = settings.idle
        self._idle = LoopedTake(idle.take, idle.fade) if idle.take and idle.enabled else Fidget(idle, seed)
        self._idling = Ease()
        self._uncopied = None if self._copier.source.region.all() else 1 - self._copier.source.region
        self._emotions = Emotions(settings)
        self._voice = Voice(settings, self._emotions, self._events)
        self._overrides = Overrides(settings, rig_channels)
        self._gaze_source = gaze = Source(settings, "gaze")
        self._gaze = Look(*(gaze.weight * gaze.region.item(i) for i in (CHANNELS.index(LOOKS[0]), YAW)))
        self._head: Triple = (0.0, 0.0, 0.0)
        self._started: float | None = None
        self._observed = False
        self._directed = False  # anything is at work besides copying and idling

    def observe(self, face: SeenFace | None, seconds: float) -> None:
        """Call for each frame of the source, with its capture time."""
        first, self._observed = not self._observed, True
        if face is None:
            self._copier.miss(seconds)
            return
        after_gap = seconds > self._copier.until
        # A file that opens on a face, or a single photo, has nothing to fade from.
        smoothed = self._copier.see(face, seconds, at_once=first and not self._idling.target)
        left, up, back = smoothed[X:].tolist()
        position = left, up, back + REST_DISTANCE
        self.visits.see(face.visitor, position, seconds, after_gap=after_gap)
        if not self._copying.target:
            self._attention.see(position, self._head, seconds)
            self._directed = True

    def handle(self, message: Message, now: float) -> None:
        """Raises FacewireError, and changes nothing, if the message cannot be followed."""
        self._directed = True
        match message:
            case Emotion():
                self._emotions.feel(message.mix, now, message.ease, message.hold, message.fade)
            case Weights():
                self._overrides.take(message, now)
            case Gaze():
                target = message.yaw, message.pitch
                self._gaze.aim(target, target, message.head, now, self._gaze_source.hold(message.hold))
            case Speech():
                self._voice.say(message, now)
            case Cancel():
                self._voice.cancel(message.id, now)
            case SetMode():
                self._copying.aim(float(message.mode == "copy"), now, _MODE_CHANGE)
                self._attention.look.until = min(self._attention.look.until, now)

    def step(self, now: float) -> Motion:
        """Call for each output frame, whether or not the source gave a new one."""
        found = now <= self._copier.until
        if not found:
            self.visits.miss(now)
        copying = self._copying.share(now)
        copied, idle, active = self._copier.step(now, copying), self._idle_layer(now, found, copying), found
        if directed := self._directed:
            lips = self._voice.step(now)  # first, as an utterance may bring an emotion
            looks = self._attention.look.step(now), self._gaze.step(now)
            layers = Layers(copied, idle, self._emotions.step(now), *looks, self._overrides.step(now), lips)
            held = now < max(self._emotions.until, self._gaze.until, self._overrides.until) or bool(self._voice.queue)
            active, self._directed = found or held, held or any(layers[2:])
        else:
            layers = Layers(copied, idle)
        alone = idle is None and not directed
        expression, self._head, position = split(copied if alone and copied is not None else layers.flatten())
        if events := tuple(self._events):
            self._events.clear()
        return Motion(expression, self._head, position, found, active, events, layers)

    def _idle_layer(self, now: float, found: bool, copying: float) -> Floats | None:
        settings = self._settings.idle
        if not settings.enabled:
            return None
        if self._started is None:
            self._started = now
        if found:
            self._idling.aim(0.0, now, FADE_IN)
        elif now >= max(self._started, self._copier.until) + settings.after:
            self._idling.aim(1.0, now, settings.fade)
        level = max(self._idling.share(now), 1 - copying)
        if self._uncopied is not None:  # what the camera leaves alone keeps idling
            return self._idle.at(now) * (level + (1 - level) * self._uncopied)
        if not level:
            return None
        return self._idle.at(now) if level == 1 else self._idle.at(now) * level

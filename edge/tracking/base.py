"""The base model: from a crop to the parameters of the face in it."""

import math
from typing import NamedTuple

from edge.tracking.crop import Crop, cut, prepare
from edge.tracking.model import SHIPPED, Model
from firmware_bridge.common.arrays import Floats, Image


class Reading(NamedTuple):
    presence: float  # 0..1
    expression: Floats  # strays a little past 0..1, so that calibration can shift it either way
    identity: Floats  # ICT-FaceKit's first coefficients
    yaw: float  # radians, against the line to the camera, with `place.roll` undone
    pitch: float
    place: Crop  # the crop that would have framed this face exactly
    crop: Crop  # the crop that was read
    crop_landmarks: Floats

    @property
    def landmarks(self) -> Floats:
        """The 68 iBUG points, in pixels of the frame."""
        return self.crop.to_frame(self.crop_landmarks)


class Base:
    def __init__(self, content: bytes | None = None) -> None:
        self._model = Model(content or (SHIPPED / "base.tflite").read_bytes())

    def read(self, frame: Image, crop: Crop) -> Reading:
        result = self._model.run(prepare(cut(frame, crop)))
        yaw, pitch = result["pose"].tolist()
        presence = 1 / (1 + math.exp(-result["presence"].item()))
        place = crop.moved(*result["place"].tolist())
        return Reading(presence, result["expression"], result["identity"], yaw, pitch, place, crop, result["landmarks"])

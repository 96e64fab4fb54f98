"""Labelling photos with the peer. All labels made here are model-labelled."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from converters.base import shards
from converters.base.peer import Peer
from firmware_bridge.common.arrays import Image
from firmware_bridge.common.channels import ARKIT, other_side
from firmware_bridge.common.errors import FacewireError

PHOTO_SIZE = 224
RENDERS_IN_A_SHARD = 2000
_MOST_YAW = 0.8  # radians
_PAD = 64  # the peer's detector misses faces that fill the picture
_ARKIT_MIRROR = [ARKIT.index(other_side(name)) for name in ARKIT]
_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def list_photos(source: Path) -> dict[str, Callable[[], bytes]]:
    """The pictures in a folder or zip file, by name."""
    root = zipfile.Path(source) if zipfile.is_zipfile(source) else source
    photos: dict[str, Callable[[], bytes]] = {}
    if isinstance(root, zipfile.Path):
        photos = {name: (root / name).read_bytes for name in root.root.namelist()}
    elif root.is_dir():
        photos = {path.relative_to(root).as_posix(): path.read_bytes for path in root.rglob("*")}
    photos = {name: photos[name] for name in sorted(photos) if name.lower().endswith(_SUFFIXES)}
    if not photos:
        raise FacewireError(f"No pictures in {source}. Give a folder or zip file of JPEG, PNG or WebP files.")
    return photos


def decode(content: bytes, name: str = "a photo") -> Image:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if image is None:
        raise FacewireError(f"Cannot decode {name}: it is damaged or not a picture. Remove it.")
    return image


def square(image: Image, size: int) -> Image:
    """The largest centred square, resized."""
    side = min(image.shape[:2])
    top, left = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
    return cv2.resize(image[top : top + side, left : left + side], (size, size), interpolation=cv2.INTER_AREA)


def label_photos(source: Path, folder: Path, peer: Peer) -> None:
    """Landmarks are stored as fractions of the photo's centred square."""
    photos = list_photos(source)
    names = list(photos)

    def label(items: range) -> shards.Columns:
        found = np.zeros(len(items), bool)
        weights = np.zeros((len(items), len(ARKIT)), np.float32)
        landmarks = np.zeros((len(items), 478, 3), np.float32)
        for row, item in enumerate(items):
            photo = square(decode(photos[names[item]](), names[item]), PHOTO_SIZE)
            padded = _padded(photo)
            if face := peer.track(padded):
                # The peer is not quite symmetric, and its two readings have partly independent errors.
                mirrored = peer.track(cv2.flip(padded, 1))
                found[row] = True
                weights[row] = (face.weights + mirrored.weights[_ARKIT_MIRROR]) / 2 if mirrored else face.weights
                landmarks[row] = (face.landmarks - (_PAD, _PAD, 0)) / PHOTO_SIZE
        return {"name": np.array(names)[items], "found": found, "weights": weights, "landmarks": landmarks}

    shards.fill(folder, len(names), 500, label)


def label_renders(renders: Path, folder: Path, peer: Peer) -> None:
    """The peer's reading of those that look like photos."""

    def label(items: range) -> shards.Columns:
        shard = shards.read(renders, items)
        found, weights = np.zeros(len(items), bool), np.zeros((len(items), len(ARKIT)), np.float32)
        for row in np.flatnonzero(shard["photo_like"] & (np.abs(shard["pose"][:, 0]) < _MOST_YAW)):
            if face := peer.track(_padded(shard["image"][row].transpose(1, 2, 0))):
                found[row], weights[row] = True, face.weights
        return {"found": found, "weights": weights}

    shards.fill(folder, shards.count(renders), RENDERS_IN_A_SHARD, label)


def _padded(picture: Image) -> Image:
    return cv2.copyMakeBorder(picture, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REPLICATE)

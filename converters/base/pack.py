"""Packing labelled photos into compact files, which are all that a training machine needs of them."""

import csv
import hashlib
from pathlib import Path

import cv2
import numpy as np

from converters.base import shards
from converters.base.fit import PEER_POINTS
from converters.base.label import decode, list_photos, square
from converters.base.lettering import letter
from firmware_bridge.common.channels import ARKIT

PACKED_SIZE = 192
# FairFace photos of what the peer misreads: tongues, puffed cheeks and winks. They are model-labelled.
SPOTTED = Path(__file__).with_name("spotted.csv")
_LETTERED = 8  # one scene in so many


def pack_photos(source: Path, labels_folder: Path, folder: Path, *, faces: bool) -> None:
    """Keeps the pictures with faces, or as scenes those without. Names under `val/` are held out."""
    photos, labels = list_photos(source), shards.load(labels_folder)
    wanted = ~np.char.startswith(labels["name"], "val/") if faces else ~labels["found"]
    rows = np.flatnonzero(wanted)
    spotted = {row["sha256"]: row["channel"] for row in csv.DictReader(SPOTTED.read_text().splitlines())}

    def pack(items: range) -> shards.Columns:
        chosen = rows[items]
        pictures = [square(decode(photos[name](), name), PACKED_SIZE) for name in labels["name"][chosen]]
        if not faces:
            pictures[::_LETTERED] = map(letter, pictures[::_LETTERED], items[::_LETTERED])
        qualities = np.where(labels["found"][chosen], 88, 50).tolist()
        encoded = [
            cv2.imencode(".webp", picture, [cv2.IMWRITE_WEBP_QUALITY, quality])[1].ravel()
            for picture, quality in zip(pictures, qualities, strict=True)
        ]
        weights = labels["weights"][chosen].astype(np.float16)
        for row, name in zip(weights, labels["name"][chosen], strict=True):
            if channel := spotted.get(hashlib.sha256(photos[name]()).hexdigest()[:16]):
                row[ARKIT.index(channel)] = 1
        return {
            "webp": np.concatenate(encoded),
            "ends": np.cumsum([len(picture) for picture in encoded]),
            "found": labels["found"][chosen],
            "weights": weights,
            "points": labels["landmarks"][chosen][:, PEER_POINTS].astype(np.float16),
        }

    shards.fill(folder, len(rows), 2000, pack)

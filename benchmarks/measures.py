"""The accuracy measures. Each takes a tracker and the data folder, and returns named figures."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.footage import Contender, Track, clips, frames_of, one_person_clips, photo
from converters.adapters.scores import correlations
from edge.motion.smoother import Smoother
from edge.tracking.calibration import Calibration
from edge.tracking.space import EXPRESSIONS
from firmware_bridge.common.arrays import Floats
from firmware_bridge.common.channels import ARKIT

Figures = dict[str, float]
EYES = ("eyeBlinkLeft", "eyeBlinkRight")
CLIP_FRAMES = 300
_LIVELY = 0.08  # standard deviation of a channel that counts towards agreement
_BLINK_SLACK = 3  # frames
_PUFFED = slice(110, 261)


def _labels(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def correlation(one: Floats, other: Floats) -> float:
    return float(correlations(one, other))


def track_clips(contender: Contender, data: Path, *, raw: bool) -> list[Track]:
    return [contender.clip(frames_of(path, CLIP_FRAMES), raw=raw) for path in one_person_clips(data)]


def lively_pairs(peer: list[Track], one: list[Track], other: list[Track]) -> Iterator[tuple[Floats, Floats]]:
    for theirs, first, second in zip(peer, one, other, strict=True):
        for channel in np.flatnonzero(theirs.weights.std(0) > _LIVELY):
            yield first.weights[:, channel], second.weights[:, channel]


def agreement(peer: list[Track], raw: list[Track]) -> Figures:
    return {"agreement": float(np.mean([correlation(*pair) for pair in lively_pairs(peer, peer, raw)]))}


def fidelity(peer: list[Track], raw: list[Track], default: list[Track]) -> Figures:
    rows = []
    for source, result in lively_pairs(peer, raw, default):
        slope = np.polyfit(source, result, 1)[0] if source.std() > 0 else 0.0
        lag = np.argmax([correlation(source[: len(source) - lag], result[lag:]) for lag in range(6)])
        rows.append((correlation(source, result), slope, lag))
    medians = dict(
        zip(("fidelity r", "fidelity slope", "fidelity lag"), np.median(np.array(rows), 0).tolist(), strict=True)
    )
    return medians | {"fidelity step": smallest_step()}


def smallest_step() -> float:
    """What is left of a step of 0.1 after a second, through calibration and smoothing, on the worst channel."""
    arrived, resting = [], np.full(len(EXPRESSIONS), 0.05, np.float32)
    for channel, step in enumerate(0.1 * np.eye(len(EXPRESSIONS), dtype=np.float32)):
        calibration, smoother = Calibration(), Smoother(EXPRESSIONS)
        calibrated = (calibration.step(resting + step * (index >= 60), 1 / 30, confident=True) for index in range(90))
        values = [smoother.step(expression, index / 30)[channel] for index, expression in enumerate(calibrated)]
        arrived.append(values[-1] - values[59])
    return float(min(arrived))


def runs(above: Floats) -> list[tuple[int, int]]:
    """First and last index of each run of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], above, [0]]))).reshape(-1, 2)
    return [(start, stop - 1) for start, stop in edges.tolist()]


def count_matches(seen: list[tuple[int, int]], labelled: list[tuple[int, int]]) -> int:
    waiting = list(labelled)
    for start, end in seen:
        near = [span for span in waiting if start <= span[1] + _BLINK_SLACK and end >= span[0] - _BLINK_SLACK]
        if near:
            waiting.remove(near[0])
    return len(labelled) - len(waiting)


def blinks(contender: Contender, data: Path) -> Figures:
    folder = data / "eval/blinks"
    labels, matched, reported, peaks = _labels(folder / "labels.csv"), 0, 0, []
    for path in sorted(set(folder.iterdir()) - {folder / "labels.csv"}):
        closure = contender.clip(frames_of(path), raw=False).channel(*EYES)
        labelled = [(int(row["first_frame"]), int(row["last_frame"])) for row in labels if row["video"] == path.name]
        seen = runs((closure > 0.5).astype(float))
        matched, reported = matched + count_matches(seen, labelled), reported + len(seen)
        peaks += [closure[max(first - _BLINK_SLACK, 0) : last + _BLINK_SLACK + 1].max() for first, last in labelled]
    return {"blink F1": 2 * matched / (reported + len(peaks)), "blink peak": float(np.median(peaks))}


def winks(contender: Contender, data: Path) -> Figures:
    track = contender.photos(map(photo, sorted((data / "eval/posed").glob("*_wink.png"))))
    return {"wink gap": float(np.median(np.abs(track.channel(EYES[0]) - track.channel(EYES[1]))))}


def area_under_curve(scores: Floats, positive: Floats) -> float:
    margins = scores[positive > 0, None] - scores[positive == 0]
    return float((np.sign(margins).mean() + 1) / 2)


def smiles_and_poses(contender: Contender, data: Path) -> Figures:
    folder = data / "eval/smile_pose"
    labels = _labels(folder / "labels.csv")
    track = contender.photos(photo(folder / row["file"]) for row in labels)
    truth = np.degrees([[float(row[axis]) for axis in ("yaw", "pitch", "roll")] for row in labels])
    signs = np.sign([correlation(*axis) for axis in zip(track.head.T, truth.T, strict=True)])
    errors = track.head * signs - truth
    smiling = np.array([float(row["smile"]) for row in labels])
    return {
        "found": float(track.found.mean()),
        "smile AUC": area_under_curve(track.channel("mouthSmileLeft", "mouthSmileRight"), smiling),
        "pose error": float(np.abs(errors - np.median(errors, 0)).mean()),
        "cheekPuff quiet": float((track.channel("cheekPuff") < 0.2).mean()),
        "tongueOut quiet": float((track.channel("tongueOut") < 0.2).mean()),
    }


def rest_and_jitter(contender: Contender, data: Path) -> Figures:
    noise, rows = np.random.default_rng(0), []
    channels = [not name.startswith("eyeLook") for name in ARKIT]
    for path in sorted((data / "eval/posed").glob("*_normal.png")):
        picture = photo(path)
        noisy = (picture + noise.standard_normal(picture.shape, np.float32) * 4 for _ in range(150))
        frames = ((index / 30, values.round().clip(0, 255).astype(np.uint8)) for index, values in enumerate(noisy))
        weights = contender.clip(frames, raw=False).weights[-60:, channels]
        rows.append((weights.mean(0).max(), weights.std(0).max()))
    return dict(zip(("rest", "jitter"), np.mean(rows, 0).tolist(), strict=True))


def false_faces(contender: Contender, data: Path) -> Figures:
    empty = [path for path in clips(data) if path.name.startswith("noface")]
    found = np.concatenate([contender.clip(frames_of(path), raw=False).found for path in empty])
    return {"false faces": float(found.mean())}


def puffs_and_tongues(contender: Contender, data: Path) -> Figures:
    puff = contender.clip(frames_of(data / "eval/clips/puff_pucker_brows_glasses.mp4", _PUFFED.stop), raw=False)
    tongue = contender.photos(map(photo, sorted((data / "eval/tongue").iterdir())))
    return {
        "cheekPuff fires": float((puff.channel("cheekPuff")[_PUFFED] > 0.5).mean()),
        "tongueOut fires": float((tongue.channel("tongueOut") > 0.5).mean()),
    }


MEASURES = (blinks, winks, smiles_and_poses, rest_and_jitter, false_faces, puffs_and_tongues)

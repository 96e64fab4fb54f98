"""Live channels: how many of the 52 follow the true weights on rendered heads that training never saw.

python -m benchmarks.live_channels --table docs/channels.md --picture docs/channels.webp
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
from tqdm import tqdm

import edge
from converters.adapters.sampling import draw_weights, find_rules
from converters.adapters.scores import correlations
from converters.adapters.survey import survey
from converters.base.peer import Peer, go_offline
from converters.rigs import render
from converters.rigs.face import frame_face, head_only
from converters.rigs.load import load_rig
from converters.rigs.render import Light, Renderer, View
from converters.rigs.rig import Morph, Rig
from edge.character.names import by_names
from edge.display.settings import DEFAULT_CHARACTER
from edge.tracking.space import FROM_ARKIT
from firmware_bridge.common.arrays import Floats, Image
from firmware_bridge.common.channels import ARKIT
from firmware_bridge.common.files import replacing, write_atomically

HEADS = ("facecap_generic_draco_sparse.glb", "facecap_live.fbx", "rocketbox_male03.fbx")
CACHE = Path(tempfile.gettempdir()) / "facewire-live-channels"
LIVE, TARGET = 0.7, 48
_PIXELS, _SPAN = 320, 0.36
_YAW, _PITCH, _ROLL = 25, 15, 12  # degrees each way
_SHOWN = (
    {"mouthSmileLeft": 0.9, "mouthSmileRight": 0.9, "jawOpen": 0.2},
    {"eyeBlinkLeft": 1.0},
    {"cheekPuff": 1.0},
    {"tongueOut": 1.0, "jawOpen": 0.4},
    {"noseSneerLeft": 1.0, "noseSneerRight": 1.0},
    {"jawOpen": 0.8, "browInnerUp": 1.0, "eyeWideLeft": 0.8, "eyeWideRight": 0.8},
    {"mouthPucker": 1.0, "eyeLookOutLeft": 0.7, "eyeLookInRight": 0.7},
)
_CAPTION = (
    "The default character, then that character driven by each tracker's reading of it. This is an illustration and\n"
    "not part of the measure: facewire's training has heads of the same family."
)
Reader = Callable[[Image], Floats | None]


def arkit_head(path: Path) -> Rig:
    """Framed by geometry, so that the frames do not depend on the model under test, with only its ARKit shapes."""
    rig = head_only(frame_face(load_rig(path)).rig, 0.5)
    shapes = [
        Morph.joined([rig.morphs[index] for index in row.nonzero()[0]])
        for row in FROM_ARKIT @ by_names(rig.channels) > 0.9
    ]
    return replace(rig, channels=ARKIT, morphs=tuple(shapes))


def _drawn(path: Path, count: int) -> Iterator[tuple[Floats, bytes]]:
    """True weights and a JPEG."""
    rig = arkit_head(path)
    surveyed, random = survey(rig), np.random.default_rng(list(path.name.encode()))
    renderer = Renderer(rig, _PIXELS * 3 // 2, _PIXELS * 3 // 2, _SPAN)
    for weights in tqdm(draw_weights(find_rules(rig.channels, surveyed), count, random), path.name, disable=None):
        yaw, pitch, roll, right, up = random.uniform(-1, 1, 5) * (_YAW, _PITCH, _ROLL, 0.03, 0.03)
        view = renderer.centred(View(yaw, pitch, roll, _SPAN * random.uniform(0.85, 1.25), right, up))
        picture = renderer.draw(weights, view, Light.drawn(random))
        picture = cv2.resize(picture, (_PIXELS, _PIXELS), interpolation=cv2.INTER_AREA)
        yield weights, cv2.imencode(".jpg", picture)[1].tobytes()


def reader_of(peer: Peer) -> Reader:
    return lambda image: face.weights if (face := peer.track(image)) else None


def _read_all(reader: Reader, jpegs: list[bytes]) -> Floats:
    """NaN where there is no face."""
    pictures = (cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg in jpegs)
    readings = (reader(picture) for picture in pictures if picture is not None)
    return np.array([np.full(len(ARKIT), np.nan) if weights is None else weights for weights in readings])


def rendered_frames(path: Path, count: int, cache: Path, peer: Reader) -> tuple[Floats, list[bytes], Floats]:
    """The truth, the frames and the peer's readings. They change only with the code that draws them."""
    code = [*sorted(Path(render.__file__).parent.glob("*.py")), Path(draw_weights.__code__.co_filename), Path(__file__)]
    key = hashlib.sha256(b"".join(file.read_bytes() for file in (path, *code))).hexdigest()[:12]
    stored = cache / f"{path.stem}-{count}-{key}.npz"
    if not stored.exists():
        truth, jpegs = zip(*_drawn(path, count), strict=True)
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(stored) as scratch:
            joined, ends = np.frombuffer(b"".join(jpegs), np.uint8), np.cumsum([len(jpeg) for jpeg in jpegs])
            np.savez(scratch, truth=truth, jpegs=joined, ends=ends, peer=_read_all(peer, list(jpegs)))
    with np.load(stored) as arrays:
        frames = [part.tobytes() for part in np.split(arrays["jpegs"], arrays["ends"][:-1])]
        return arrays["truth"], frames, arrays["peer"]


def channel_scores(readings: Floats, truth: Floats) -> Floats:
    """NaN for a shape that the head lacks."""
    return np.where(truth.any(axis=0), correlations(np.nan_to_num(readings), truth), np.nan)


def _table(ours: Floats, peers: Floats, found: Floats, count: int) -> str:
    """From r as (heads, channels), NaN where a head lacks the shape."""
    our_mean, peer_mean = np.nanmean(ours, axis=0), np.nanmean(peers, axis=0)
    lines = [
        "# How well each channel works",
        "",
        "`python -m benchmarks.live_channels --table FILE --picture FILE` writes this page.",
        "",
        f"Each figure is Pearson's r against the true weights, averaged over {len(ours)} heads that training never",
        f"saw: Face Cap's two ARKit heads and a Microsoft Rocketbox head without textures. Each has {count:,}",
        f"renders, from one strong shape to dense mixes, with up to {_YAW}° of yaw, {_PITCH}° of pitch and {_ROLL}° of",
        "roll, under varied light. The raw tracker and MediaPipe read the same frames as separate photos, and no face",
        f"counts as zeros. A channel is live from r = {LIVE}.",
        "",
        "| | facewire | MediaPipe |",
        "|---|---|---|",
        f"| Live channels, of 52 (target {TARGET}) | {(our_mean >= LIVE).sum()} | {(peer_mean >= LIVE).sum()} |",
        f"| Mean r | {our_mean.mean():.2f} | {peer_mean.mean():.2f} |",
        f"| Faces found | {found[0]:.1%} | {found[1]:.1%} |",
        "",
        "| Channel | facewire | MediaPipe | facewire on each head |",
        "|---|---|---|---|",
    ]
    for index in np.argsort(ARKIT):
        cells = [f"**{r:.2f}**" if r >= LIVE else f"{r:.2f}" for r in (our_mean[index], peer_mean[index])]
        heads = ", ".join("no shape" if np.isnan(r) else f"{r:.2f}" for r in ours[:, index])
        lines.append(f"| {ARKIT[index]} | {cells[0]} | {cells[1]} | {heads} |")
    return "\n".join(lines) + "\n"


def _picture(ours: Reader, peer: Reader) -> Image:
    """The default character, then that character as each tracker would drive it."""
    renderer, columns = Renderer(arkit_head(DEFAULT_CHARACTER), 480, 480), []
    for number, shown in enumerate(_SHOWN):
        truth, view = np.array([shown.get(name, 0.0) for name in ARKIT]), View(8.0 * (number % 3 - 1), span=0.3)
        source = renderer.draw(truth, view)
        readings = (truth, ours(source), peer(source))
        view = renderer.centred(view._replace(span=0.21))
        columns.append(np.vstack([renderer.draw(0 * truth if one is None else one, view) for one in readings]))
    sheet = cv2.resize(np.hstack(columns), None, fx=0.375, fy=0.375, interpolation=cv2.INTER_AREA)
    sheet = cv2.copyMakeBorder(sheet, 0, 0, 120, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    for row, label in enumerate(("Rendered", "facewire", "MediaPipe")):
        cv2.putText(sheet, label, (10, 96 + 180 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 40, 40), 1, cv2.LINE_AA)
    return sheet


@click.command(help=__doc__)
@click.option("--data", envvar="FACEWIRE_DATA", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--frames", default=1000, show_default=True, type=click.IntRange(50), help="For each head.")
@click.option("--cache", default=CACHE, type=click.Path(path_type=Path))
@click.option("--table", type=click.Path(path_type=Path), help="Write the Markdown page here too.")
@click.option("--picture", type=click.Path(path_type=Path), help="Draw a few frames beside each tracker's result.")
def main(data: Path, frames: int, cache: Path, table: Path | None, picture: Path | None) -> None:
    go_offline()
    tracker, mediapipe = edge.Tracker(raw=True), Peer(data, video=False)

    def ours(image: Image) -> Floats | None:
        tracker.reset()
        frame = tracker.track(image, 0.0)
        return frame.values if frame.found else None

    peer, scores, found = reader_of(mediapipe), [], []
    for name in HEADS:
        truth, jpegs, peers = rendered_frames(data / "rigs" / name, frames, cache, peer)
        both = (_read_all(ours, jpegs), peers)
        scores.append([channel_scores(one, truth) for one in both])
        found.append([np.isfinite(one[:, 0]).mean() for one in both])
    by_tracker: Floats = np.array(scores).swapaxes(0, 1)
    page = _table(by_tracker[0], by_tracker[1], np.mean(found, axis=0), frames)
    click.echo(page)
    if table:
        shown = (
            f"\n## Side by side\n\n{_CAPTION}\n\n![Faces beside each tracker's result]({picture.name})\n"
            if picture
            else ""
        )
        write_atomically(table, (page + shown).encode())
    if picture:
        write_atomically(
            picture, cv2.imencode(picture.suffix, _picture(ours, peer), [cv2.IMWRITE_WEBP_QUALITY, 85])[1].tobytes()
        )
    mediapipe.close()


if __name__ == "__main__":
    main()

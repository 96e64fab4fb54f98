"""What BYOC's landmark, pixel and perceptual losses add to the supervised ones.

Each recipe trains the same weights for the same number of steps on the CPU, from a work folder of `facewire base`.
All are then scored in float, on the crops that the shipped tracker places.
"""

import itertools
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch

from benchmarks.footage import ThePeer, Track, frames_of, one_person_clips
from benchmarks.live_channels import CACHE, HEADS, channel_scores, reader_of, rendered_frames
from benchmarks.measures import CLIP_FRAMES, agreement, track_clips
from converters.base.label import decode
from converters.base.networks import Network, base_network
from converters.base.peer import Peer, go_offline
from converters.base.reconstruction import WEIGHTS, feature_network
from converters.base.steps import base_steps
from converters.base.train import load_weights, train
from converters.base.workshop import Workshop
from edge.tracking.crop import CROP_PIXELS, cut, prepare
from edge.tracking.follower import Follower
from edge.tracking.space import TO_ARKIT
from firmware_bridge.common.arrays import Floats, Image

# The supervised recipe runs twice, to show how much is chance.
RECIPES = ((), (), *((name,) for name in WEIGHTS), tuple(WEIGHTS))


class Crops(NamedTuple):
    pixels: Image
    found: Floats

    @classmethod
    def of(cls, frames: Iterable[tuple[float, Image]], *, separate: bool) -> "Crops":
        follower, nothing, crops = Follower(raw=True), np.zeros((CROP_PIXELS, CROP_PIXELS, 3), np.int8), []
        for seconds, picture in frames:
            if separate:
                follower.reset()
            face = follower.observe(picture, seconds)
            crops.append(prepare(cut(picture, face.reading.crop)) if face else nothing)
        return cls(np.stack(crops), np.array([crop is not nothing for crop in crops]))

    def read_by(self, network: Network) -> Floats:
        with torch.no_grad():
            inputs = torch.split(torch.from_numpy(self.pixels).permute(0, 3, 1, 2), 64)
            expression = torch.cat([network.eval()(part)["expression"].flatten(1) for part in inputs])
        weights: Floats = expression.numpy().clip(0, 1) @ TO_ARKIT * self.found[:, None]
        return weights


class Exam:
    def __init__(self, data: Path) -> None:
        self._peer = track_clips(ThePeer(data), data, raw=True)
        self._clips = [Crops.of(frames_of(path, CLIP_FRAMES), separate=False) for path in one_person_clips(data)]
        peer = Peer(data, video=False)
        self._heads = [
            (Crops.of(((0.0, decode(jpeg)) for jpeg in jpegs), separate=True), truth)
            for truth, jpegs, _ in (
                rendered_frames(data / "rigs" / name, 1000, CACHE, reader_of(peer)) for name in HEADS
            )
        ]
        peer.close()

    def marks(self, network: Network) -> tuple[float, float]:
        """Agreement, and the mean r of the live channels' measure."""
        tracks = [Track(clip.found, clip.read_by(network), np.zeros(0)) for clip in self._clips]
        live = np.nanmean([channel_scores(crops.read_by(network), truth) for crops, truth in self._heads], axis=0)
        return agreement(self._peer, tracks)["agreement"], float(live.mean())


def compare(workshop: Workshop, exam: Exam, start: Path, steps: int) -> None:
    batches = workshop.batches(0)
    click.echo("| Beside the supervised losses | Agreement | Mean r on held-out heads | Seconds |\n|---|---|---|---|")
    for losses in RECIPES:
        network, began = load_weights(base_network(), start), time.monotonic()
        with (
            tempfile.TemporaryDirectory() as folder,
            base_steps(network, batches, workshop.reconstruction(losses) if losses else None) as step,
        ):
            train(network, step, Path(folder, "base.pt"), steps, 0.0005, itertools.count().__next__)
        seconds, (agreed, live) = time.monotonic() - began, exam.marks(network)
        click.echo(f"| {', '.join(losses) or 'nothing'} | {agreed:.3f} | {live:.3f} | {seconds:.0f} |")


@click.command(help=__doc__)
@click.option("--data", envvar="FACEWIRE_DATA", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--work", default="facewire-training", type=click.Path(exists=True, path_type=Path))
@click.option("--start", default="checkpoints/base.pt", type=click.Path(exists=True, path_type=Path))
@click.option("--steps", default=150, show_default=True, type=click.IntRange(1))
def main(data: Path, work: Path, start: Path, steps: int) -> None:
    feature_network()  # while there is a network to fetch it over
    os.environ["HF_HUB_OFFLINE"] = "1"
    go_offline()
    compare(Workshop(work, data), Exam(data), start, steps)


if __name__ == "__main__":
    main()

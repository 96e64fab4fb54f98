"""`facewire base`: the steps that make the shipped models."""

from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from firmware_bridge.common.errors import FacewireError

if TYPE_CHECKING:
    from converters.base.peer import Peer
    from converters.base.workshop import Workshop

_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)

_photos = click.option(
    "--photos", type=_EXISTING, multiple=True, required=True, help="Faces: a folder or zip. Repeatable."
)
_scenes = click.option(
    "--scenes", type=_EXISTING, multiple=True, required=True, help="Pictures without faces, likewise."
)
_vitruvian = click.option(
    "--vitruvian", type=_EXISTING, help="A clone of CharMorph-Vitruvian, for one more maker's expressions."
)
_minutes = click.option("--minutes", type=click.FloatRange(0, min_open=True), default=15.0, show_default=True)
_output = click.option("-o", "--output", type=_FOLDER, required=True, help="Where the two int8 models go.")


def _need(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise FacewireError(f"This step needs {module}, which is not installed. Run `pip install '.[{extra}]'`.")


@dataclass(frozen=True)
class _Folders:
    work: Path
    data: Path

    def workshop(self) -> "Workshop":
        _need("torch", "train")
        from converters.base.workshop import Workshop

        return Workshop(self.work, self.data)

    def peer(self) -> "closing[Peer]":
        _need("mediapipe", "peer")
        from converters.base.peer import Peer, go_offline

        go_offline()
        return closing(Peer(self.data, video=False))


@click.group()
@click.option("--work", type=_FOLDER, default="facewire-training", show_default=True, help="Where progress is kept.")
@click.option("--data", type=_FOLDER, envvar="FACEWIRE_DATA", default="../shared/data", help="Default: $FACEWIRE_DATA.")
@click.pass_context
def base(context: click.Context, work: Path, data: Path) -> None:
    """Train the face detector and the base model. Run a step again to go on where it stopped."""
    context.obj = _Folders(work, data)


@base.command()
@_photos
@_scenes
@_vitruvian
@click.pass_obj
def label(folders: _Folders, photos: tuple[Path, ...], scenes: tuple[Path, ...], vitruvian: Path | None) -> None:
    """Label photos with MediaPipe, and pack what training needs."""
    _need("torch", "train")
    from converters.base.label import label_photos
    from converters.base.modelled_heads import pack_modelled
    from converters.base.pack import pack_photos
    from converters.base.styles import pack_vitruvian

    names = [source.resolve().stem for source in (*photos, *scenes)]
    if len(set(names)) < len(names):
        raise FacewireError("Two sets of pictures have the same name, so their labels would mix. Rename one.")
    if vitruvian:
        pack_vitruvian(vitruvian, folders.work / "vitruvian")
    with folders.peer() as labeller:
        for kind, source, name in zip(
            ["photos"] * len(photos) + ["scenes"] * len(scenes), photos + scenes, names, strict=True
        ):
            labels = folders.work / "labels" / name
            label_photos(source, labels, labeller)
            pack_photos(source, labels, folders.work / kind / name, faces=kind == "photos")
    pack_modelled(folders.data, folders.work / "makehuman")


@base.command()
@click.option("--count", type=click.IntRange(2), default=120_000, show_default=True, help="77 kB each.")
@click.pass_obj
def render(folders: _Folders, count: int) -> None:
    """Render faces with exact labels."""
    folders.workshop().render(count)


@base.command()
@click.pass_obj
def reread(folders: _Folders) -> None:
    """Have MediaPipe read the renders that look like photos, so that their labels agree with the photos'."""
    from converters.base.label import label_renders

    with folders.peer() as labeller:
        label_renders(folders.work / "rendered", folders.work / "reread", labeller)


@base.command()
@click.argument("model", type=click.Choice(["base", "detector"]))
@_minutes
@click.option(
    "--rate", type=click.FloatRange(0, 1), default=0.004, show_default=True, help="The highest learning rate."
)
@click.option("--start", type=_EXISTING, help="A checkpoint to take the first weights from.")
@click.option("--fresh-renders", type=click.IntRange(0), default=0, help="Render so many in memory, not from disk.")
@click.pass_obj
def train(folders: _Folders, model: str, minutes: float, rate: float, start: Path | None, fresh_renders: int) -> None:
    """Train one model, on a GPU if there is one, until it has had so many minutes in all."""
    if model == "base":
        folders.workshop().train_base(minutes * 60, rate, start, fresh_renders)
    else:
        folders.workshop().train_detector(minutes * 60, rate, start)


@base.command()
@click.option(
    "--count", type=click.IntRange(16), default=1000, show_default=True, help="Pictures to measure ranges on."
)
@click.pass_obj
def quantize(folders: _Folders, count: int) -> None:
    """Write both checkpoints as float and int8 TensorFlow Lite models."""
    folders.workshop().quantize(count)


@base.command()
@_output
@click.option("--count", type=click.IntRange(16), default=2000, show_default=True, help="Real faces to check on.")
@click.pass_obj
def export(folders: _Folders, output: Path, count: int) -> None:
    """Check int8 against float, and copy the models out only if it passes."""
    click.echo(folders.workshop().export(count, output))


@base.command("all")
@_photos
@_scenes
@_vitruvian
@_minutes
@_output
@click.pass_context
def everything(
    context: click.Context,
    photos: tuple[Path, ...],
    scenes: tuple[Path, ...],
    vitruvian: Path | None,
    minutes: float,
    output: Path,
) -> None:
    """Every step in turn. The detector trains for an eighth of the base model's minutes."""
    context.invoke(label, photos=photos, scenes=scenes, vitruvian=vitruvian)
    context.invoke(render)
    context.invoke(reread)
    context.invoke(train, model="detector", minutes=minutes / 8)
    context.invoke(train, model="base", minutes=minutes)
    context.invoke(quantize)
    context.invoke(export, output=output)

"""Resumable jobs: results are kept in numbered files, and a finished file is never made twice."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from firmware_bridge.common.errors import FacewireError
from firmware_bridge.common.files import replacing

Columns = dict[str, NDArray[Any]]


def save(path: Path, columns: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        np.savez(scratch, **columns)


def fill(folder: Path, count: int, size: int, make: Callable[[range], Columns]) -> None:
    """Call `make` for each run of `size` items out of `count` that has no file in `folder` yet."""
    with tqdm(total=count, desc=folder.name, mininterval=2) as progress:
        for start in range(0, count, size):
            items = range(start, min(start + size, count))
            path = _path(folder, items)
            if not path.exists():
                for shorter in folder.glob(f"{items.start:07}-*.npz"):
                    shorter.unlink()
                save(path, make(items))
            progress.update(len(items))


def _path(folder: Path, items: range) -> Path:
    return folder / f"{items.start:07}-{items.stop:07}.npz"


def _read(path: Path) -> Columns:
    with np.load(path) as shard:
        return dict(shard)


def read(folder: Path, items: range) -> Columns:
    return _read(_path(folder, items))


def _paths(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("[0-9]*.npz"))
    if not paths:
        raise FacewireError(f"{folder} is empty, so an earlier step has not run. `facewire base all` runs them all.")
    return paths


def count(folder: Path) -> int:
    return sum(len(range(*map(int, path.stem.split("-")))) for path in _paths(folder))


def each(folder: Path) -> Iterator[Columns]:
    return map(_read, _paths(folder))


def load(folder: Path) -> Columns:
    shards = list(each(folder))
    return {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}

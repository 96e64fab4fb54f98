"""MakeHuman heads: other hands shaped their expressions, so the network cannot lean on one rig's style."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from converters.base import shards
from converters.base.dice import Dice, ramp
from converters.base.expressions import JAW_OPEN, TONGUE, draw_expressions
from converters.base.morphable import Morphable, blend, pivot_and_size
from converters.base.photo_heads import Heads
from converters.base.samples import IDENTITY_OUTPUTS
from converters.base.surfaces import Surface
from edge.tracking.space import FROM_ARKIT, TO_ARKIT

_TILE = 768  # pixels of each part's texture
_KINDS = ("skin", "eyes", "teeth", "tongue", "brows", "lashes")
_PEOPLE = 18  # the first identities are whole people, the rest are axes of shape


def pack_modelled(data: Path, folder: Path) -> None:
    from converters.base.makehuman import load_heads

    def pack(_: range) -> shards.Columns:
        heads = load_heads(data)._asdict()
        columns = {name: np.asarray(value) for name, value in heads.items() if name != "textures"}
        for name in ("expression", "identity"):
            columns[name] = columns[name].astype(np.float16)
        return columns | {"textures": np.array(["\n".join(files) for files in heads["textures"]])}

    shards.fill(folder, 1, 1, pack)


class ModelledHeads:
    def __init__(self, folder: Path, data: Path, model: Morphable) -> None:
        pack = shards.load(folder)
        self._kinds = [[part for part, name in enumerate(pack["part_names"]) if name.startswith(k)] for k in _KINDS]
        self._textures = [[self._read(data / name) for name in files.split("\n")] for files in pack["textures"]]
        kind_of_part = np.array([next(i for i, k in enumerate(_KINDS) if n.startswith(k)) for n in pack["part_names"]])
        # One vertex for each distinct pair of position and texture coordinate.
        kinds = np.repeat(kind_of_part[pack["triangle_part"]], 3)
        table = np.column_stack([pack["triangles"].ravel(), kinds, pack["corner_uv"].reshape(-1, 2)])
        unique, corners = np.unique(table, axis=0, return_inverse=True)
        source, kinds, u, v = unique[:, 0].astype(int), unique[:, 1], unique[:, 2], unique[:, 3]

        self._uv = torch.tensor(np.stack([(kinds + u.clip(0.002, 0.998)) / len(_KINDS) * 2 - 1, 1 - 2 * v], 1)).float()
        self._kind = torch.tensor(kinds).long()
        self._triangles, self._part = torch.tensor(corners.reshape(-1, 3)), torch.tensor(pack["triangle_part"]).long()
        self._neutral = torch.tensor(pack["neutral"][source])
        self._identity, self._deltas = (
            torch.tensor(pack[name][:, source]).float() for name in ("identity", "expression")
        )
        # The 3DMM's landmarks, laid over this head nose to nose, find the crop.
        marks, skin = model.neutral[model.landmarks], self._neutral + 100 * (self._kind[:, None] != 0)
        shift = torch.stack([marks[0, 0] * 0, marks[36:48, 1].mean(), marks[30, 2] - self._neutral[:, 2].max()])
        self._marks = torch.cdist(marks - shift, skin).argmin(1)

    def _read(self, path: Path) -> Tensor:
        picture = cv2.cvtColor(np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)), cv2.COLOR_BGR2BGRA)
        tile = cv2.resize(picture, (_TILE, _TILE), interpolation=cv2.INTER_AREA)
        return torch.tensor(tile)

    def build(self, pairs: int, *, clay: bool) -> Heads:
        person, dice = Dice(pairs), Dice(2 * pairs)
        people = person.normal(3, _PEOPLE).softmax(1)
        identity = torch.cat([people, person.normal(0.28, len(self._identity) - _PEOPLE)], 1).repeat_interleave(2, 0)
        rest = self._neutral + blend(identity, self._identity)
        pivot, size = pivot_and_size(rest[:, self._marks])
        weights = draw_expressions(dice, dice.chance(1, 1), mixed=0.8)
        weights[:, JAW_OPEN] = weights[:, JAW_OPEN].maximum(0.25 * (weights[:, TONGUE] > 0))
        arkit = weights @ weights.new_tensor(TO_ARKIT)
        points = (rest + blend(arkit * (1 + dice.normal(0.05, arkit.shape[1])), self._deltas) * size - pivot) / size

        parts = [options[int(torch.randint(len(options), ()))] for options in self._kinds]
        tiles = [self._textures[part][int(torch.randint(len(self._textures[part]), ()))] for part in parts]
        if clay:
            for kind, grey in ((0, 150), (2, 230), (3, 130)):
                tiles[kind] = torch.full_like(tiles[kind], grey)
            tiles[4:] = [tile // 4 for tile in tiles[4:]]
        for kind in range(4):
            tiles[kind][..., 3] = 255
        tint = (person.normal(0.05, len(_KINDS), 3) + person.normal(0.18, len(_KINDS), 1)).exp().repeat_interleave(2, 0)
        behind_lips = points[:, self._marks[[51]], 2:] - points[..., 2:]
        in_mouth = ((self._kind == 2) | (self._kind == 3))[:, None]
        gain = 0.9 * tint[:, self._kind] * (1 - in_mouth * ramp(behind_lips, 0, dice.uniform(4, 14, 1, 1)))

        solid, veil = (
            self._triangles[torch.isin(self._part, self._part.new_tensor(shown))] for shown in (parts[:4], parts[4:])
        )
        return Heads(
            surface=Surface(points, solid, self._uv.expand(dice.count, -1, -1), gain, torch.zeros_like(points)),
            textures=torch.cat(tiles, 1).expand(dice.count, -1, -1, -1),
            landmarks=points[:, self._marks],
            expression=arkit @ arkit.new_tensor(FROM_ARKIT),
            identity=arkit.new_zeros(dice.count, IDENTITY_OUTPUTS),
            on_model=False,
            veil=veil,
        )

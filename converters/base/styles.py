"""Other makers' expressions, carried onto the 3DMM, so that no one rig's way of smiling or frowning is learned."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from converters.base import shards
from converters.base.dice import ramp
from converters.base.expressions import BLINK, JAW_OPEN, TONGUE
from converters.base.morphable import Morphable
from converters.base.raster import normals_and_areas
from edge.tracking.space import EXPRESSIONS, FROM_ARKIT, matching
from firmware_bridge.common.channels import ARKIT
from firmware_bridge.common.errors import FacewireError

# Lids and jaw must fit the eyeballs and teeth, so they stay the 3DMM's own.
_BORROWED = matching("brow|cheek|nose|mouth(?!Close)")
# Vitruvian's shapes for each of ARKit's; * is the side.
_VITRUVIAN = {
    "browDown*": "Eyebrows_Frown_* Eyebrows_Lower_*",
    "browInnerUp": "Eyebrows_InnerBrow_Raised_Left Eyebrows_InnerBrow_Raised_Right",
    "browOuterUp*": "Eyebrows_OuterBrow_Raised_*",
    "cheekPuff": "Cheeks_Puffed",
    "cheekSquint*": "Cheeks_Raised_*",
    "eyeBlink*": "Eyes_Closed_*",
    "jawOpen": "Jaw_Lower",
    "mouth*": "Mouth_Closed_Move_*",
    "mouthDimple*": "Lips_Dimple_*",
    "mouthFrown*": "Frown_*",
    "mouthFunnel": "Lips_Up_Funnel Lips_Dn_Funnel",
    "mouthLowerDown*": "Lips_Dn_Lower_*",
    "mouthPucker": "Kiss",
    "mouthRollLower": "Lips_Dn_In",
    "mouthRollUpper": "Lips_Up_In",
    "mouthShrugLower": "Chin_Raised",
    "mouthShrugUpper": "Lips_Up_Raised_M",
    "mouthSmile*": "Smile_Lips_Closed_*",
    "mouthUpperUp*": "Lips_Up_Raised_*",
    "noseSneer*": "Nostrils_Corners_Raise_GLOBAL_*",
}


def pack_vitruvian(source: Path, folder: Path) -> None:
    """From a clone of CharMorph-Vitruvian, whose figure is in metres, with Z up, facing −Y."""

    def pack(_: range) -> shards.Columns:
        neutral, quads = np.load(source / "morphs/L1/Default.npy"), np.load(source / "faces.npy")
        shapes = np.zeros((len(ARKIT), *neutral.shape), np.float32)
        for pattern, names in _VITRUVIAN.items():
            for side in ("Left", "Right") if "*" in pattern else ("",):
                for name in names.replace("*", side).split():
                    with np.load(source / f"morphs/L3/{name}.npz") as shape:
                        shapes[ARKIT.index(pattern.replace("*", side)), shape["idx"]] += shape["delta"]
        turn = np.array([[100, 0, 0], [0, 0, -100], [0, 100, 0]], np.float32)
        triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])
        return {"neutral": neutral @ turn, "expression": shapes @ turn, "triangles": triangles}

    try:
        shards.fill(folder, 1, 1, pack)
    except FileNotFoundError as error:
        raise FacewireError(f"{error.filename} is missing. Give --vitruvian a clone of CharMorph-Vitruvian.") from error


def styles(model: Morphable, heads: list[shards.Columns]) -> Tensor:
    """Deltas (1 + heads, 53, vertices, 3) of a like size, the 3DMM's first. Its own stand in for those a head lacks."""
    own = model.expression[:, : model.parts["teeth"].stop]
    stacked, skin = own.repeat(1 + len(heads), 1, 1, 1), model.parts["eye_socket_R"].stop
    for style, head in zip(stacked[1:], heads, strict=True):
        carried = _carried(model, head)
        for channel in _BORROWED[carried[_BORROWED].flatten(1).any(1).numpy()]:
            style[channel, :skin] = carried[channel]
    sizes = stacked[:, :, model.parts["face"]].flatten(2).norm(dim=2)
    return torch.mul(stacked, (sizes.mean(0) / sizes).clamp(max=1.4)[..., None, None])


def _carried(model: Morphable, head: shards.Columns) -> Tensor:
    """The head's shapes on the 3DMM's skin, which is bent step by step until it lies on the head."""
    points, triangles = torch.tensor(head["neutral"]).float(), torch.tensor(head["triangles"]).long()
    shapes = torch.einsum("avc,ae->evc", torch.tensor(head["expression"]).float(), torch.tensor(FROM_ARKIT))[:TONGUE]
    for name, sign in (("Left", 1), ("Right", -1)):
        for both in ("browInnerUp", "cheekPuff"):
            shapes[EXPRESSIONS.index(both + name)] *= ramp(sign * points[:, :1], -1, 1)
    skin = slice(model.parts["eye_socket_R"].stop)
    ours, own_shapes = model.neutral[skin], model.expression[:, skin]
    points = points - _between_lids(points, shapes) + _between_lids(ours, own_shapes)
    kept = torch.unique(triangles)
    kept = kept[points[kept, 1] > ours[:, 1].min()]
    theirs = torch.cat([points, _traits(points, shapes, triangles)], 1)[kept]
    traits = _traits(model.neutral, model.expression, model.triangles)[skin]
    face = slice(0, model.parts["face"].stop, 4)
    for reach in (6, 4, 3, 2, 1.5, 1, 0.7, 0.5):  # centimetres
        pull = theirs[torch.cdist(torch.cat([ours, traits], 1)[face], theirs).argmin(1), :3] - ours[face]
        ours = ours + (-(torch.cdist(ours, ours[face]) / reach).square()).softmax(1) @ pull
    apart, nearest = torch.cdist(torch.cat([ours, traits], 1), theirs).topk(6, largest=False)
    carried = torch.einsum("evkc,vk->vec", shapes[:, kept[nearest]], (-apart.square() / 0.1).softmax(1))
    return _smoothed(carried, model.triangles[(model.triangles < len(ours)).all(1)]).transpose(0, 1)


def _smoothed(values: Tensor, triangles: Tensor) -> Tensor:
    """Along the mesh, which keeps the lips apart. A coarser head would leave steps."""
    edges = torch.stack([triangles.flatten(), triangles.roll(1, 1).flatten()])
    links = torch.sparse_coo_tensor(edges, torch.ones(edges.shape[1]), check_invariants=True)
    mean, flat = torch.sparse.softmax(links + links.T, 1), values.flatten(1)
    for _ in range(10):
        flat = (flat + mean @ flat) / 2
    return flat.reshape(values.shape)


def _between_lids(points: Tensor, shapes: Tensor) -> Tensor:
    blinking = shapes[BLINK].sum(0).square().sum(1)
    return blinking @ points / blinking.sum()


def _traits(points: Tensor, shapes: Tensor, triangles: Tensor) -> Tensor:
    """What tells close points apart, such as the two lips: how they face, and whether the jaw or a blink moves them."""
    moved = torch.stack([shapes[JAW_OPEN], shapes[BLINK].sum(0)], 1).norm(dim=2)
    facing = normals_and_areas(points[None], triangles)[0][0]
    return torch.cat([0.5 * facing, moved / moved.amax(0) * moved.new_tensor([1.2, 0.4])], 1)

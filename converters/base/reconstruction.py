"""BYOC's three losses, which need no expression labels: the 3DMM is drawn as the network read it, beside the photo.

The network does not give texture and light, which would slow it. They are solved for each picture instead.
"""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from converters.base.expressions import TONGUE
from converters.base.morphable import LEVEL, Morphable, blend, pivot_and_size, project
from converters.base.raster import cover, indices
from converters.base.samples import IDENTITY_OUTPUTS, Samples
from converters.base.views import grid_of

WEIGHTS = {"landmark": 1.5, "pixel": 4.0, "perceptual": 3.0}  # each then pulls on a photo about as hard as labels do
_FEATURES = "microsoft/resnet-50"  # on Hugging Face; trained on ImageNet
_PIXELS = 64
_TEXTURES = 24
_INNER = slice(17, None)  # the jaw line's landmarks slide with the view


def feature_network() -> torch.nn.Module:
    """Downloaded on first use."""
    from transformers import ResNetModel

    network = ResNetModel.from_pretrained(_FEATURES)
    return torch.nn.Sequential(network.embedder, *network.encoder.stages[:2]).eval().requires_grad_(False)


class Reconstruction:
    """On the CPU. `skins` (people, vertices, 3) are colours of the 3DMM's face, from which its textures are learned."""

    def __init__(self, model: Morphable, skins: Tensor, losses: Collection[str]) -> None:
        count, self._losses, self._marks = skins.shape[1], losses, model.landmarks
        self._neutral, self._triangles = model.neutral[:count], model.triangles[(model.triangles < count).all(1)]
        self._identity = model.identity[:IDENTITY_OUTPUTS, :count].contiguous()
        self._deltas = model.expression[:, :count].contiguous()
        self._features = feature_network() if "perceptual" in losses else None
        # Hair and background lie beyond this.
        self._bare = ((self._neutral[:, 2] > 6) & (self._neutral[:, 1] < 6.5)).float()
        skins = skins / skins[:, self._bare > 0].mean(1, keepdim=True) * self._bare[:, None]
        self._mean_skin = skins.mean(0)
        _, spread, axes = torch.pca_lowrank(skins.flatten(1), min(_TEXTURES, len(skins)))
        self._textures = (axes * spread / len(skins) ** 0.5).view(count, 3, -1)

    def __call__(self, outputs: dict[str, Tensor], photos: Samples) -> dict[str, Tensor]:
        """The photos are crops from 0 to 1. Of their labels, only the landmarks are used."""
        points, seen = self.posed({name: values.flatten(1) for name, values in outputs.items()})
        terms = {"landmark": (seen[:, self._marks, :2] - photos.landmarks)[:, _INNER].norm(dim=2).mean()}
        if {"pixel", "perceptual"} & set(self._losses):
            photo = functional.interpolate(photos.image, _PIXELS, mode="area")
            drawn, face = self.draw(points, seen, photo)
            terms["pixel"] = ((drawn - photo).square().sum(1) + 1e-5).sqrt().mul(face[:, 0]).sum() / (face.sum() + 1)
            if self._features:
                ours, theirs = (self._features((image.flip(1) - 0.45) / 0.226) for image in (drawn, photo))
                terms["perceptual"] = 1 - functional.cosine_similarity(ours.flatten(1), theirs.flatten(1)).mean()
        return {name: WEIGHTS[name] * terms[name] for name in self._losses}

    def posed(self, read: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Vertices in the head's frame, and in the crop's."""
        resting = self._neutral + blend(read["identity"], self._identity)
        pivot, size = pivot_and_size(resting[:, self._marks])
        points = (resting + blend(read["expression"][:, :TONGUE], self._deltas) - pivot) / size
        x, y, log_size, roll = read["place"].unbind(1)
        pose = read["pose"] - torch.tensor([0, LEVEL])
        return points, project(points, pose, torch.stack([x, y, log_size.exp(), roll], 1))

    def draw(self, points: Tensor, seen: Tensor, photo: Tensor) -> tuple[Tensor, Tensor]:
        """The face laid over the photo, and where it lies. Gradients reach the vertices by position and by shading."""
        triangles = indices(self._triangles)
        hits = torch.from_numpy(np.stack([cover(one, triangles, _PIXELS).triangle for one in seen.detach().numpy()]))
        corners, rows = self._triangles[hits.flatten(1).clamp(min=0)], torch.arange(len(seen))[:, None, None]
        pixels = grid_of(torch.eye(4)[2:3], _PIXELS, _PIXELS).view(1, -1, 1, 2)
        around = seen[rows, corners, :2] - pixels
        following, last = around.roll(-1, 2), around.roll(-2, 2)
        areas = following[..., 0] * last[..., 1] - following[..., 1] * last[..., 0]
        face = (hits.flatten(1) >= 0)[..., None] * self._bare[corners].amin(2, keepdim=True)
        # The small term tames triangles that are seen edge-on.
        shares = ((areas - 1e-6) / (areas.sum(2, keepdim=True).clamp(max=0) - 3e-6))[..., None] * face[..., None]
        first, second, third = points[rows, corners].unbind(2)
        normals = functional.normalize(torch.linalg.cross(second - first, third - first), dim=2)
        harmonics = torch.cat([face, normals, normals * normals.roll(1, 2), normals[..., :2].square()], 2) * face

        target = photo.flatten(2).mT * face
        with torch.no_grad():
            skin = (self._mean_skin[corners] * shares).sum(2)
            light = _solved(harmonics[:, None] * skin.mT[..., None], target.mT, 0.5)
            shading, axes = harmonics @ light.mT, self._textures[corners[..., 0]]
            mix = _solved((axes * shading[..., None]).flatten(1, 2), (target - skin * shading).flatten(1), 0.3)
            skins = self._mean_skin + torch.einsum("vct,nt->nvc", self._textures, mix)
        drawn = (skins[rows, corners] * shares).sum(2) * (harmonics @ light.mT)
        face = face.view(-1, 1, _PIXELS, _PIXELS)
        return torch.lerp(photo, drawn.mT.reshape(photo.shape), face), face


def _solved(design: Tensor, target: Tensor, ridge: float) -> Tensor:
    normal = design.mT @ design + ridge * torch.eye(design.shape[-1])
    solution: Tensor = torch.linalg.solve(normal, design.mT @ target[..., None])[..., 0]
    return solution

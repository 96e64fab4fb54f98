"""The steps that need PyTorch, over one work folder. Each loads only what it uses."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from converters.base import shards
from converters.base.batches import Batches
from converters.base.camera import prepare
from converters.base.collages import Collages, detector_loss
from converters.base.decoys import find_decoys
from converters.base.dice import Dice
from converters.base.export import Loss, export, quantize
from converters.base.fit import matching_vertices
from converters.base.grafts import graft_eyes
from converters.base.modelled_heads import ModelledHeads
from converters.base.morphable import Morphable
from converters.base.networks import Network, base_network, detector_network
from converters.base.photo_heads import PhotoHeads
from converters.base.photos import Photos, load_images, load_photos
from converters.base.reconstruction import Reconstruction
from converters.base.render import Renderer, render_shards
from converters.base.samples import Samples
from converters.base.scores import reconcile
from converters.base.steps import base_steps
from converters.base.styles import styles
from converters.base.train import load_weights, train
from converters.base.views import grid_of, look_up
from edge.tracking.crop import CROP_PIXELS
from firmware_bridge.common.arrays import Floats
from firmware_bridge.common.errors import FacewireError

_SKINS = 600  # people, from whom the 3DMM's textures are learned


class Workshop:
    def __init__(self, work: Path, data: Path) -> None:
        if not (data / "train/ict_facekit.npz").is_file():
            raise FacewireError(
                f"{data} has no train/ict_facekit.npz. Point --data or FACEWIRE_DATA at the data folder."
            )
        self._work, self._data = work, data
        self._on_gpu = torch.cuda.is_available()
        self._device = torch.device("cuda" if self._on_gpu else "cpu")
        torch.backends.cudnn.benchmark = True

    @cached_property
    def _model(self) -> Morphable:
        return Morphable(self._data)

    @cached_property
    def photos(self) -> Photos:
        return load_photos(self._work / "photos", self._model, self._data)

    @cached_property
    def scenes(self) -> Tensor:
        return load_images(self._work / "scenes")[0]

    @cached_property
    def _heads(self) -> PhotoHeads:
        human = shards.load(self._work / "makehuman")
        others = [human | {"triangles": human["triangles"][human["triangle_part"] == 0]}]
        others += [shards.load(folder) for folder in self._work.glob("vitruvian")]
        vertices = matching_vertices(self._model, self._data)
        return PhotoHeads(self._model, self.photos, vertices, styles(self._model, others))

    @cached_property
    def renderer(self) -> Renderer:
        modelled = ModelledHeads(self._work / "makehuman", self._data, self._model)
        return Renderer(self._heads, modelled, self.photos.samples, self.scenes)

    def render(self, count: int) -> None:
        render_shards(self.renderer, self._work / "rendered", count)

    def batches(self, fresh_renders: int) -> Batches:
        """With no fresh renders, the stored ones are used."""
        if fresh_renders:
            torch.seed()
            renders = self.renderer.render(fresh_renders)
        else:
            renders = self._stored_renders()
        photos, chunk = self.photos.samples.to(self._device), 1024 if self._on_gpu else 16
        count = len(photos) if self._on_gpu else len(photos) // 4 + 1
        grafts = Samples.gather((graft_eyes(photos, chunk) for _ in range(0, count, chunk)), count)
        scenes, decoys = self.scenes.to(self._device), find_decoys(self.scenes).to(self._device)
        return Batches(photos, grafts, renders.to(self._device), scenes, decoys)

    def _stored_renders(self) -> Samples:
        folder, labels = self._work / "rendered", self._work / "reread"
        renders = Samples.gather(map(Samples.from_arrays, shards.each(folder)), shards.count(folder))
        if labels.exists():
            reconcile(renders[: shards.count(labels)], shards.load(labels))
        return renders

    def train_base(self, seconds: float, rate: float, start: Path | None, fresh_renders: int) -> None:
        network = self._ready(base_network(), start)
        with base_steps(network, self.batches(fresh_renders)) as step:
            train(network, step, self._work / "base.pt", seconds, rate)

    def reconstruction(self, losses: Collection[str]) -> Reconstruction:
        face = self._model.parts["face"]
        skins = [self._heads.colours(rows)[:, face] for rows in torch.split(self._heads.subjects[:_SKINS], 50)]
        return Reconstruction(self._model, torch.cat(skins), losses)

    def train_detector(self, seconds: float, rate: float, start: Path | None) -> None:
        photos = self.photos.samples
        renders = self.renderer.render(len(photos) // 8)
        renders.image = functional.interpolate(renders.image.float(), photos.image.shape[2:], mode="bilinear").byte()
        network, collages = (
            self._ready(detector_network(), start),
            Collages(Samples.join([photos, renders]).to(self._device), self.scenes.to(self._device)),
        )

        def step() -> dict[str, Tensor]:
            collage = collages.draw(192 if self._on_gpu else 16)
            return detector_loss(network(collage.inputs), collage)

        train(network, step, self._work / "detector.pt", seconds, rate)

    def _ready(self, network: Network, start: Path | None) -> Network:
        return (load_weights(network, start) if start else network).to(self._device)

    def quantize(self, count: int) -> None:
        """Ranges are measured on training batches, which hold the harshest pictures and the rarest expressions.

        The base model's are measured on faces alone: other pictures would stretch them, and may as well clip.
        """
        torch.manual_seed(0)
        photos = self.photos.samples
        batch = Batches(
            photos, graft_eyes(photos, 32), self.renderer.render(count // 4), self.scenes, self.scenes
        ).draw(count)
        collage = Collages(photos, self.scenes).draw(count // 8)
        for name, network, inputs in (
            ("base", base_network(), batch.faces.image),
            ("detector", detector_network(), collage.inputs),
        ):
            quantize(load_weights(network, self._work / f"{name}.pt"), _as_pictures(inputs), self._work / name)

    def export(self, count: int, folder: Path) -> Loss:
        torch.manual_seed(1)
        photos = self.photos.samples
        real = photos[Dice(count).pick(photos.shape_trust[:, 0])]
        crops = (
            _as_pictures(prepare(look_up(faces.image.float(), grid_of(faces.place, CROP_PIXELS, CROP_PIXELS))))
            for faces in (real, self.renderer.render(count // 4))
        )
        return export(self._work, next(crops), next(crops), folder)


def _as_pictures(inputs: Tensor) -> Floats:
    return inputs.round().permute(0, 2, 3, 1).cpu().numpy()

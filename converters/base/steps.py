"""One step of training the base model: a batch, the network, and the losses."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from converters.base.batches import Batches
from converters.base.camera import degrade
from converters.base.echoes import Echoes
from converters.base.losses import BaseLoss
from converters.base.networks import Network
from converters.base.reconstruction import Reconstruction

_GPU_BATCH, _CORE_BATCH = 1024, 160
_UNLABELLED = 16  # photos beside each batch


@contextmanager
def base_steps(
    network: Network, batches: Batches, reconstruction: Reconstruction | None = None
) -> Iterator[Callable[[], dict[str, Tensor]]]:
    device = network.heads.weight.device
    loss = BaseLoss(device)
    # At a lower priority, the maker fills the gaps that the optimizer leaves.
    with ThreadPoolExecutor(1, initializer=partial(os.nice, 4)) as maker:
        draw = Echoes(batches, _CORE_BATCH, maker).draw if device.type == "cpu" else partial(batches.draw, _GPU_BATCH)

        def step() -> dict[str, Tensor]:
            batch = draw()
            if reconstruction is None:
                return loss(network(batch.inputs), batch)
            photos = batches.photos(_UNLABELLED)
            outputs = network(torch.cat([batch.inputs, degrade(photos.image)]))
            labelled = {name: values[:-_UNLABELLED] for name, values in outputs.items()}
            unlabelled = {name: values[-_UNLABELLED:] for name, values in outputs.items()}
            return loss(labelled, batch) | reconstruction(unlabelled, photos)

        yield step

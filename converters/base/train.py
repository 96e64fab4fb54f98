"""The training loop, shared by both networks. It runs for a set time, and goes on from its last checkpoint."""

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from converters.base.networks import Conv, Network
from firmware_bridge.common.errors import FacewireError
from firmware_bridge.common.files import replacing

_SAVE_SECONDS = 60.0
_MOST_THREADS = 8
_WARM_UP_STEPS = 150
_DECAY_SHARE = 0.75  # of the time, during which the learning rate falls to zero


def load_weights(network: Network, checkpoint: Path) -> Network:
    try:
        network.load_state_dict(torch.load(checkpoint, "cpu", weights_only=True)["network"])
    except (OSError, RuntimeError, KeyError, EOFError, pickle.UnpicklingError) as error:
        raise FacewireError(
            f"{checkpoint} is missing or not this network's checkpoint. Run `facewire base train`."
        ) from error
    return network


def _recorded(learn: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """`learn` as one CUDA graph. Launching these small kernels one by one takes longer than running them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            learn()
    with torch.cuda.graph(graph, stream=stream):
        losses = learn()

    def replay() -> Tensor:
        graph.replay()
        return losses

    return replay


@contextmanager
def _one_batch_a_core() -> Iterator[tuple[Executor, int]]:
    """Layers this small gain little from being split over cores, so each core takes a batch of its own."""
    cores = torch.get_num_threads()
    threads = min(cores, _MOST_THREADS)
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads) as workers:
            yield workers, threads
    finally:
        torch.set_num_threads(cores)


def train(
    network: Network,
    step: Callable[[], dict[str, Tensor]],
    checkpoint: Path,
    seconds: float,
    rate: float,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """`step` draws a batch, runs the network and returns its losses. On a CPU, several threads call it at once."""
    matrices = [module.weight for module in network.modules() if isinstance(module, Conv) and not module.depthwise]
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    rest = [parameter for parameter in parameters if not any(parameter is matrix for matrix in matrices)]
    on_gpu = rest[0].is_cuda
    optimizers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, betas=(0.9, 0.99), weight_decay=0.02, fused=True, capturable=on_gpu),
    ]
    spent, steps = 0.0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        network.load_state_dict(saved["network"])
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
            optimizer.param_groups[0]["lr"] = rate
        spent, steps = saved["seconds"], saved["steps"]

    def save() -> None:
        states = [optimizer.state_dict() for optimizer in optimizers]
        with replacing(checkpoint) as scratch, scratch.open("wb") as file:
            torch.save({"network": network.state_dict(), "optimizers": states, "seconds": spent, "steps": steps}, file)

    held_back, names = rest[0].new_ones(()), list[str]()

    def slopes(_: int) -> tuple[Tensor, ...]:
        losses = step()
        names[:], terms = losses, torch.stack(list(losses.values()))
        return terms.detach(), *torch.autograd.grad(terms.sum(), parameters)

    def learn() -> Tensor:
        shares = [slopes(0)] if on_gpu else workers.map(slopes, range(threads))
        terms, *gradients = (torch.stack(column).mean(0) for column in zip(*shares, strict=True))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        torch.nn.utils.clip_grad_norm_(parameters, 5.0)
        # Taking back a share of each update lowers the learning rate, and works inside a CUDA graph.
        with torch.no_grad():
            before = [parameter.clone() for parameter in parameters]
            for optimizer in optimizers:
                optimizer.step()
            for parameter, old in zip(parameters, before, strict=True):
                parameter.lerp_(old, held_back)
        return terms

    torch.manual_seed(time.time_ns())  # a resumed run must not repeat its batches
    network.train()
    advance = _recorded(learn) if on_gpu else learn
    began, saved_at, totals, counted = clock() - spent, spent, torch.zeros(()), 0
    with (
        _one_batch_a_core() as (workers, threads),
        tqdm(total=round(seconds), initial=round(spent), desc=checkpoint.stem, unit="s", mininterval=10) as progress,
    ):
        while spent < seconds:
            held_back.fill_(1 - min((steps + 1) / _WARM_UP_STEPS, (1 - spent / seconds) / _DECAY_SHARE, 1))
            totals = totals + advance().cpu()
            steps, counted, spent = steps + 1, counted + 1, clock() - began
            if counted == 100:
                means = dict(zip(names, (totals / counted).tolist(), strict=True))
                progress.set_postfix({"steps": steps, **means}, refresh=False)
                totals, counted = torch.zeros(()), 0
            progress.update(min(round(spent), round(seconds)) - progress.n)
            if spent - saved_at > _SAVE_SECONDS:
                save()
                saved_at = spent
    save()

"""The two networks. Both use only operators that are fast in int8: convolutions, ReLU6 and addition."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from converters.base.fused import norm_and_clamp
from converters.base.samples import IDENTITY_OUTPUTS
from converters.quantize.graph import INPUT, Graph, Layer
from edge.tracking import detector
from edge.tracking.crop import CONTRAST, CROP_PIXELS
from edge.tracking.space import EXPRESSIONS
from firmware_bridge.common.arrays import Floats

_SPREAD = 1.2
_CPU_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_PATCH = 4  # the first layer reads patches of 4×4 pixels


def _array(values: Tensor) -> Floats:
    return np.ascontiguousarray(values.detach().cpu().numpy())


def _rounded(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Each row as int8 codes, and its step. Gradients pass the rounding, so training works around it."""
    step = weights.detach().abs().amax(1, keepdim=True) / 127
    exact = weights / step
    return exact + (exact.round() - exact).detach(), step


class Conv(nn.Module):
    """Convolution and batch norm. Weights are kept as a matrix, which is what the Muon optimizer takes."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 1, stride: int = 1, *, depthwise: bool = False, relu: bool = True
    ) -> None:
        super().__init__()
        self.size, self.stride, self.depthwise, self.relu = size, stride, depthwise, relu
        fan_in = size * size * (1 if depthwise else inputs)
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) / math.sqrt(fan_in))
        self.norm = nn.BatchNorm2d(outputs, eps=1e-4)
        if relu:
            # With one fixed spread and ReLU6, every channel fills the int8 range that they all share.
            nn.init.constant_(self.norm.weight, _SPREAD).requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        # The norm makes up for the missing step.
        x = self._convolve(x, _rounded(self.weight)[0])
        if self.training and x.is_cpu and x.dtype == torch.bfloat16:
            return norm_and_clamp(x, self.norm, relu=self.relu)
        x = self.norm(x)
        return functional.relu6(x, inplace=True) if self.relu else x

    def _convolve(self, x: Tensor, weights: Tensor) -> Tensor:
        if x.shape[2:] == (self.stride, self.stride) == (self.size, self.size):
            return functional.linear(x.permute(0, 2, 3, 1).flatten(1), weights)[..., None, None]
        kernel = weights.view(len(weights), self.size, self.size, -1).permute(0, 3, 1, 2)
        groups, (padding, odd) = len(kernel) if self.depthwise else 1, divmod(self.size - self.stride, 2)
        if odd and self.depthwise and x.is_cpu:  # in bfloat16 a stride is 15 times slower than dropping pixels
            return functional.conv2d(x, kernel, None, 1, padding + 1, 1, groups)[:, :, 1::2, 1::2]
        if odd:  # TensorFlow Lite puts the odd pixel of padding last
            x = functional.pad(x, (0, 1, 0, 1))
        return functional.conv2d(x, kernel, None, self.stride, padding, 1, groups)

    def export(self, graph: Graph) -> None:
        assert self.norm.running_var is not None and self.norm.running_mean is not None
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        bias = _array(self.norm.bias - gain * self.norm.running_mean)
        kernel = (_rounded(self.weight)[0] * gain[:, None]).view(len(gain), self.size, self.size, -1)
        stride = (self.stride, self.stride)
        if graph.layers:
            source, (height, width, _) = graph.layers[-1].name, graph.layers[-1].shape
        else:
            # Four pixels of a row are read as twelve channels: the same bytes, but a tenth faster in all.
            source, (height, width, _) = INPUT, graph.input_shape
            kernel, stride = kernel.flatten(2)[:, :, None] / CONTRAST, (_PATCH, 1)
        shape = (height // stride[0], width // stride[1], len(gain))
        weights = _array(kernel.transpose(0, 3) if self.depthwise else kernel)
        name = f"layer{len(graph.layers)}"
        graph.layers.append(
            Layer("depthwise" if self.depthwise else "conv", (source,), name, shape, weights, bias, self.relu, stride)
        )


class Block(nn.Module):
    """An inverted residual. A fused one does its spatial work in a full convolution."""

    def __init__(
        self, inputs: int, hidden: int, outputs: int, size: int = 3, stride: int = 1, *, fused: bool = False
    ) -> None:
        super().__init__()
        self.residual = stride == 1 and inputs == outputs
        widen = (
            [Conv(inputs, hidden, size, stride)]
            if fused
            else [Conv(inputs, hidden), Conv(hidden, hidden, size, stride, depthwise=True)]
        )
        self._convs = [*widen, Conv(hidden, outputs, relu=False)]
        self.convs = nn.Sequential(*self._convs)
        if self.residual:
            nn.init.constant_(self._convs[-1].norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = self.convs(x)
        return x + changed if self.residual else changed

    def export(self, graph: Graph) -> None:
        source = graph.layers[-1]
        for conv in self._convs:
            conv.export(graph)
        if self.residual:
            graph.layers.append(
                Layer("add", (source.name, graph.layers[-1].name), f"layer{len(graph.layers)}", source.shape)
            )


class Network(nn.Module):
    """A trunk, then one 1×1 convolution for each output, so that each gets an int8 range of its own.

    An output is given by its size and its gain.
    """

    def __init__(
        self, height: int, width: int, trunk: list[Conv | Block], features: int, outputs: dict[str, tuple[int, float]]
    ) -> None:
        super().__init__()
        self._input_shape, self._trunk, self._outputs = (
            (height, width // _PATCH, 3 * _PATCH),
            trunk,
            {name: size for name, (size, _) in outputs.items()},
        )
        self.trunk = nn.Sequential(*trunk)
        self.heads = nn.Linear(features, sum(self._outputs.values()))
        nn.init.zeros_(self.heads.bias)
        nn.init.normal_(self.heads.weight, std=0.02)
        # Without these gains the features shrink to suit the small outputs, and use few of their int8 levels.
        self._gains = nn.Buffer(
            torch.cat([torch.full((size, 1), gain) for size, gain in outputs.values()]), persistent=False
        )

    def _head_weights(self) -> Tensor:
        codes, step = _rounded(self.heads.weight)
        return codes * step * self._gains

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Outputs are (n, rows, columns, channels)."""
        with torch.autocast(inputs.device.type, torch.bfloat16, self.training and (inputs.is_cuda or _CPU_BFLOAT16)):
            features = self.trunk(inputs.contiguous(memory_format=torch.channels_last) / CONTRAST)
        joined = functional.linear(features.float().permute(0, 2, 3, 1), self._head_weights(), self.heads.bias)
        values = torch.split(joined, list(self._outputs.values()), 3)
        return dict(zip(self._outputs, values, strict=True))

    def to_graph(self) -> Graph:
        graph = Graph(self._input_shape, outputs=list(self._outputs))
        for stage in self._trunk:
            stage.export(graph)
        source, sizes = graph.layers[-1], list(self._outputs.values())
        cells = source.shape[:2]
        for name, weights, bias in zip(
            self._outputs, torch.split(self._head_weights(), sizes), torch.split(self.heads.bias, sizes), strict=True
        ):
            graph.layers.append(
                Layer("conv", (source.name,), name, (*cells, len(bias)), _array(weights[:, None, None]), _array(bias))
            )
        return graph


def base_network() -> Network:
    trunk: list[Conv | Block] = [
        Conv(3, 32, _PATCH, _PATCH),
        Block(32, 64, 48, stride=2, fused=True),
        *(Block(48, 96, 48) for _ in range(2)),
        Block(48, 160, 72, stride=2),
        *(Block(72, 192, 72) for _ in range(2)),
        Block(72, 256, 112, stride=2),
        *(Block(112, 352, 112) for _ in range(3)),
        Conv(112, 80),
        Conv(80, 448, 4, 4),  # covers the whole 4×4 map
        Conv(448, 448),
    ]
    outputs = {
        "expression": (len(EXPRESSIONS), 0.04),
        "identity": (IDENTITY_OUTPUTS, 0.1),
        "pose": (2, 0.03),
        "place": (4, 0.02),
        "landmarks": (136, 0.02),
        "presence": (1, 1.0),
    }
    return Network(CROP_PIXELS, CROP_PIXELS, trunk, 448, outputs)


def detector_network() -> Network:
    trunk: list[Conv | Block] = [
        Conv(3, 16, _PATCH, _PATCH),
        Block(16, 32, 32, stride=2, fused=True),
        Block(32, 64, 32),
        Block(32, 96, 48, stride=2),
        *(Block(48, 96, 48, size=5) for _ in range(4)),
        Conv(48, 64),
    ]
    return Network(detector.HEIGHT, detector.WIDTH, trunk, 64, {"score": (1, 1.0), "box": (4, 1.0)})

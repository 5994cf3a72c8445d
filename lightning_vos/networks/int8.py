"""Matrix products in 8-bit integers, written so that OpenVINO runs them with a CPU's VNNI instructions.

A few channels are far larger than the rest. As in SmoothQuant (Xiao et al. 2023), each channel's scale is shared out
evenly between the two factors.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Seen(NamedTuple):
    """What an input's channels held. Values past this range may be clipped."""

    low: Tensor
    high: Tensor
    mean: Tensor

    @property
    def middle(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def reach(self) -> Tensor:
        return ((self.high - self.low) / 2).clamp(min=1e-4)


class Int8Linear(nn.Module):
    """A linear layer whose inputs and weights are rounded to 256 levels."""

    def __init__(self, layer: nn.Linear, seen: Seen) -> None:
        super().__init__()
        step = (seen.reach / layer.weight.abs().amax(dim=0).clamp(min=1e-5)).sqrt()
        step = step * (seen.reach / step).max() / 127
        self.gain, self.offset = nn.Buffer(1 / step), nn.Buffer(128 - seen.middle / step)
        weight = layer.weight * step
        self.scale = nn.Buffer(weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.weight = nn.Buffer((weight / self.scale).round().to(torch.int8))
        # Exact at the mean input, so that the weights' rounding shifts no output.
        self.bias = nn.Buffer(layer(seen.mean) - (self.weight * self.scale) @ (seen.mean * self.gain + self.offset))

    def forward(self, inputs: Tensor) -> Tensor:
        levels = torch.fake_quantize_per_tensor_affine(inputs * self.gain + self.offset, 1.0, 0, 0, 255)
        return functional.linear(levels, self.weight.float() * self.scale, self.bias)


class Affinities(nn.Module):
    """Queries (B, N, C) and keys (B, M, C), to attention's logits (B, N, M)."""

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return (queries / queries.shape[-1] ** 0.5) @ keys.transpose(1, 2)


class Int8Affinities(nn.Module):
    """`Affinities` from rounded queries and keys, less a constant for each query, which a softmax ignores."""

    def __init__(self, queries: Seen, keys: Seen) -> None:
        super().__init__()
        reach = torch.maximum(queries.high, -queries.low).clamp(min=1e-4)
        shared, gain = float((reach * keys.reach).max().sqrt()) / len(reach) ** 0.25, (keys.reach / reach).sqrt()
        self.step = shared / 127
        self.query_gain, self.key_gain = (nn.Buffer(each / len(reach) ** 0.25) for each in (gain, 1 / gain))
        self.key_offset = nn.Buffer(-keys.middle * self.key_gain)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        queries, keys = (
            torch.fake_quantize_per_tensor_affine(each, self.step, 0, -128, 127)
            for each in (queries * self.query_gain, keys * self.key_gain + self.key_offset)
        )
        return queries @ keys.transpose(1, 2)


@torch.no_grad()
def quantized(module: nn.Module, examples: Iterable[Sequence[Tensor]], wanted: Callable[[str], bool]) -> nn.Module:
    """A copy with the wanted linear layers and `Affinities` in int8, fitted to what the examples feed them."""
    module = deepcopy(module)
    calls: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = [each.flatten(0, -2) for each in inputs]
        calls[layer].append(torch.stack([torch.stack([*each.aminmax(dim=0), each.mean(dim=0)]) for each in rows]))

    layers = {n: each for n, each in module.named_modules() if isinstance(each, nn.Linear | Affinities) and wanted(n)}
    hooks = [layer.register_forward_pre_hook(watch) for layer in layers.values()]
    for inputs in examples:
        module(*inputs)
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        if layer in calls:
            by_input = torch.stack(calls[layer], dim=2)
            seen = [Seen(lows.amin(dim=0), highs.amax(dim=0), means.mean(dim=0)) for lows, highs, means in by_input]
            rounded = Int8Linear(layer, *seen) if isinstance(layer, nn.Linear) else Int8Affinities(*seen)
            module.set_submodule(name, rounded)
    return module

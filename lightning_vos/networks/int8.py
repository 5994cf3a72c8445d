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

from lightning_vos.networks.products import Affinities, Projections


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


class Rounding(nn.Module):
    """Inputs to levels from 0 to 255, spaced to suit the weights that will read them."""

    def __init__(self, weight: Tensor, seen: Seen) -> None:
        super().__init__()
        step = (seen.reach / weight.abs().amax(dim=0).clamp(min=1e-5)).sqrt()
        step = step * (seen.reach / step).max() / 127
        self.gain, self.offset = nn.Buffer(1 / step), nn.Buffer(128 - seen.middle / step)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(inputs * self.gain + self.offset, 1.0, 0, 0, 255)


class LevelsLinear(nn.Module):
    """A linear layer that reads a `Rounding`'s levels, and whose weights are rounded too."""

    def __init__(self, weight: Tensor, bias: Tensor, rounding: Rounding, seen: Seen) -> None:
        super().__init__()
        at_mean, weight = weight @ seen.mean + bias, weight / rounding.gain
        self.scale = nn.Buffer(weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.weight = nn.Buffer((weight / self.scale).round().to(torch.int8))
        # Exact at the mean input, so that the weights' rounding shifts no output.
        mean_level = seen.mean * rounding.gain + rounding.offset
        self.bias = nn.Buffer(at_mean - (self.weight * self.scale) @ mean_level)

    def forward(self, levels: Tensor) -> Tensor:
        return functional.linear(levels, self.weight.float() * self.scale, self.bias)


class Int8Linear(nn.Sequential):
    """A linear layer whose inputs and weights are rounded to 256 levels."""

    def __init__(self, layer: nn.Linear, seen: Seen) -> None:
        rounding = Rounding(layer.weight, seen)
        super().__init__(rounding, LevelsLinear(layer.weight, layer.bias, rounding, seen))


class Int8Projections(nn.Module):
    """`Projections`, whose inputs are rounded once."""

    def __init__(self, layer: Projections, seen: Seen) -> None:
        super().__init__()
        self.rounding = Rounding(torch.cat([*layer.weights]), seen)
        parts = zip(layer.weights, layer.biases, strict=True)
        self.parts = nn.ModuleList(LevelsLinear(weight, bias, self.rounding, seen) for weight, bias in parts)

    def forward(self, inputs: Tensor) -> list[Tensor]:
        levels = self.rounding(inputs)
        return [part(levels) for part in self.parts]


class Int8Affinities(nn.Module):
    """`Affinities` from rounded queries and keys, less a constant for each query, which a softmax ignores."""

    def __init__(self, _: Affinities, queries: Seen, keys: Seen) -> None:
        super().__init__()
        reach = torch.maximum(queries.high, -queries.low).clamp(min=1e-4)
        self.step, gain = float((reach * keys.reach).max().sqrt()) / 127, (keys.reach / reach).sqrt()
        self.query_gain, self.key_gain = nn.Buffer(gain), nn.Buffer(1 / gain)
        self.key_offset = nn.Buffer(-keys.middle * self.key_gain)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        queries, keys = (
            torch.fake_quantize_per_tensor_affine(each, self.step, 0, -128, 127)
            for each in (queries * self.query_gain, keys * self.key_gain + self.key_offset)
        )
        return queries @ keys.transpose(1, 2)


_IN_INT8: dict[type[nn.Module], Callable[..., nn.Module]] = {
    nn.Linear: Int8Linear,
    Projections: Int8Projections,
    Affinities: Int8Affinities,
}


@torch.no_grad()
def quantized(module: nn.Module, examples: Iterable[Sequence[Tensor]], wanted: Callable[[str], bool]) -> nn.Module:
    """A copy with the wanted layers in int8, fitted to what the examples feed them."""
    module = deepcopy(module)
    calls: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = [each.flatten(0, -2) for each in inputs]
        calls[layer].append(torch.stack([torch.stack([*each.aminmax(dim=0), each.mean(dim=0)]) for each in rows]))

    layers = {name: each for name, each in module.named_modules() if type(each) in _IN_INT8 and wanted(name)}
    hooks = [layer.register_forward_pre_hook(watch) for layer in layers.values()]
    for inputs in examples:
        module(*inputs)
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        if layer in calls:
            by_input = torch.stack(calls[layer], dim=2)
            seen = [Seen(lows.amin(dim=0), highs.amax(dim=0), means.mean(dim=0)) for lows, highs, means in by_input]
            module.set_submodule(name, _IN_INT8[type(layer)](layer, *seen))
    return module

"""Linear layers in 8-bit integers, written so that OpenVINO runs them with a CPU's VNNI instructions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional


class Int8Linear(nn.Module):
    """A linear layer whose inputs and weights are rounded to 256 levels.

    A few input channels are far larger than the rest. As in SmoothQuant (Xiao et al. 2023), each channel's scale is
    shared out evenly between the inputs and the weights.

    Args:
        low, high, mean: of each input channel. Inputs past the range may be clipped.
    """

    def __init__(self, layer: nn.Linear, low: Tensor, high: Tensor, mean: Tensor) -> None:
        super().__init__()
        middle, reach = (low + high) / 2, ((high - low) / 2).clamp(min=1e-4)
        step = (reach / layer.weight.abs().amax(dim=0).clamp(min=1e-5)).sqrt()
        step = step * (reach / step).max() / 127
        self.gain, self.offset = nn.Buffer(1 / step), nn.Buffer(128 - middle / step)
        weight = layer.weight * step
        self.scale = nn.Buffer(weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127)
        self.weight = nn.Buffer((weight / self.scale).round().to(torch.int8))
        # Exact at the mean input, so that the weights' rounding shifts no output.
        self.bias = nn.Buffer(layer(mean) - (self.weight * self.scale) @ (mean * self.gain + self.offset))

    def forward(self, inputs: Tensor) -> Tensor:
        levels = torch.fake_quantize_per_tensor_affine(inputs * self.gain + self.offset, 1.0, 0, 0, 255)
        return functional.linear(levels, self.weight.float() * self.scale, self.bias)


@torch.no_grad()
def quantized(module: nn.Module, examples: Iterable[Sequence[Tensor]], wanted: Callable[[str], bool]) -> nn.Module:
    """A copy in which the linear layers with a wanted name are `Int8Linear`, fitted to what the examples feed them."""
    module = deepcopy(module)
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].flatten(0, -2)
        seen[layer].append(torch.stack([rows.amin(dim=0), rows.amax(dim=0), rows.mean(dim=0)]))

    layers = {name: each for name, each in module.named_modules() if isinstance(each, nn.Linear) and wanted(name)}
    hooks = [layer.register_forward_pre_hook(watch) for layer in layers.values()]
    for inputs in examples:
        module(*inputs)
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        if layer in seen:
            lows, highs, means = torch.stack(seen[layer], dim=1)
            module.set_submodule(name, Int8Linear(layer, lows.amin(dim=0), highs.amax(dim=0), means.mean(dim=0)))
    return module

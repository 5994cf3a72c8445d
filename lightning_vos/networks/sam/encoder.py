"""SAM 2.1's image encoder: Hiera and its neck.

Cells are kept in an order in which each attention window, and each 2×2 group that is pooled, is a run of neighbours.
Windows and pooling are then reshapes, and no block moves data.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from lightning_vos.networks.products import Affinities, Projections
from lightning_vos.networks.sam.layers import chain

STRIDE = 16
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def nested_order(*factors: int) -> Tensor:
    """The row-major indices of a square grid, block by block: `factors` are the blocks a side at each depth."""
    depth = len(factors)
    side = int(torch.tensor(factors).prod())
    axes = [axis for level in range(depth) for axis in (level, depth + level)]
    return torch.arange(side**2).reshape(*factors, *factors).permute(axes).flatten()


def fit_window(window: int, side: int) -> int:
    """The even divisor of `side` nearest to `window`. SAM 2.1 pads instead, which wastes much of a small image."""
    return min((n for n in range(2, side + 1, 2) if side % n == 0), key=lambda n: abs(n / window - window / n))


def _quarters(cells: Tensor) -> Tensor:
    """Cells (B, N, C) by their place in a run of four: (4, B, N / 4, C)."""
    return cells.unflatten(1, (-1, 4)).permute(2, 0, 1, 3)


def _across(operation: Callable[[Tensor, Tensor], Tensor], quarters: Tensor) -> Tensor:
    """OpenVINO is slower at a reduction."""
    return reduce(operation, quarters.chunk(4))[0]


class HieraBlock(nn.Module):
    """One of transformers' blocks, on cells (B, N, C) whose windows are runs of `window`² cells.

    Args:
        coarse_keys: cells attend to the means of 2×2 cells.
    """

    def __init__(self, block: Any, window: int, coarse_keys: bool = False) -> None:
        super().__init__()
        self.block, self.coarse_keys = block, coarse_keys
        self.query_run, self.key_run = (window**2 // (4 if less else 1) for less in (block.query_stride, coarse_keys))
        joint, heads, width = block.attn.qkv, block.attn.num_attention_heads, block.dim_out
        scale = (width / heads) ** -0.5
        self.queries = Projections(joint.weight[:width] * scale, joint.bias[:width] * scale, heads)
        self.keys_and_values = Projections(joint.weight[width:], joint.bias[width:], 2 * heads)
        self.affinities = nn.ModuleList(Affinities() for _ in range(heads))

    def forward(self, cells: Tensor) -> Tensor:
        block, normed = self.block, self.block.layer_norm1(cells)
        if block.query_stride or self.coarse_keys:
            quarters = _quarters(normed)
        if block.query_stride:
            cells, *queries = (_across(torch.maximum, each) for each in (block.proj(quarters), *self.queries(quarters)))
        else:
            queries = self.queries(normed)
        seen = self.keys_and_values(_across(torch.add, quarters) / 4 if self.coarse_keys else normed)
        windows = [each.reshape(-1, self.key_run, each.shape[-1]) for each in seen]
        heads = zip(self.affinities, queries, windows, windows[len(queries) :], strict=False)
        attended = [
            affinities(query.reshape(-1, self.query_run, key.shape[-1]), key).softmax(dim=-1) @ value
            for affinities, query, key, value in heads
        ]
        cells = cells + block.attn.proj(torch.cat(attended, dim=-1).reshape(cells.shape))
        return cells + block.mlp(block.layer_norm2(cells))


class Shortcut(nn.Module):
    """What is left of a block without its attention and its feed-forward layers."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, cells: Tensor) -> Tensor:
        if not self.block.query_stride:
            return cells
        return _across(torch.maximum, self.block.proj(_quarters(self.block.layer_norm1(cells))))


class Encoder(nn.Module):
    """Images (B, size, size, 3) of RGB uint8, to features for N = (size / 16)² cells in row order.

    Returns:
        coarse: (B, N, 256).
        middle: (B, 4·N, 64), each cell's 2×2 sub-cells in a row.
        fine: (B, 16·N, 32), each of those sub-cells' 2×2 in a row: the order in which the decoder makes them.

    Args:
        model: transformers' `Sam2VideoModel`.
        size: a multiple of 32. At a multiple of 224 the windows fit as they are, and the features are SAM 2.1's own.
        trimmed: the last stage is only its `Shortcut`, and the earliest blocks and the global ones have `coarse_keys`.
            Of all the encoder's parts, these change the masks least for the time that they take.
    """

    def __init__(self, model: Any, size: int, trimmed: bool = False) -> None:
        super().__init__()
        hiera, neck = model.vision_encoder.backbone, model.vision_encoder.neck
        grid = size // STRIDE
        self.mean = nn.Buffer(255 * torch.tensor(_MEAN))
        self.gain = nn.Buffer(1 / (255 * torch.tensor(_DEVIATION)))
        self.patches = hiera.patch_embed.projection
        self.positions = nn.Buffer(hiera._get_pos_embed((4 * grid, 4 * grid)).contiguous())

        # Up to the block that pools to stride 16, windows are 32 pixels wide. Later ones are wider, or global.
        self.stage_ends, self.last_narrow = hiera.stage_ends, hiera.stage_ends[1] + 1
        wide = fit_window(hiera.blocks[self.last_narrow + 1].window_size, grid)
        narrow_order, wide_order = nested_order(grid // 2, 2), nested_order(grid // wide, wide // 2, 2)
        self.patch_order = nn.Buffer(nested_order(grid // 2, 2, 2, 2))
        self.narrow_to_rows = nn.Buffer(narrow_order.argsort())
        self.narrow_to_wide = nn.Buffer(narrow_order.argsort()[wide_order])
        self.wide_to_rows = nn.Buffer(wide_order.argsort())
        self.blocks = nn.ModuleList()
        for index, block in enumerate(hiera.blocks):
            window = block.window_size if index <= self.last_narrow else wide if block.window_size else grid
            late, coarse = index > self.stage_ends[2], not block.window_size or index <= self.stage_ends[0] + 1
            window //= 2 if index > self.stage_ends[2] + 1 else 1
            self.blocks.append(Shortcut(block) if trimmed and late else HieraBlock(block, window, trimmed and coarse))

        self.top, self.lateral = chain(neck.convs[0]), chain(neck.convs[1])
        self.middle = chain(neck.convs[2], model.mask_decoder.conv_s1)
        self.fine = chain(neck.convs[3], model.mask_decoder.conv_s0)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pixels = ((images.float() - self.mean) * self.gain).permute(0, 3, 1, 2)
        cells = self.patches(pixels).permute(0, 2, 3, 1) + self.positions
        cells = cells.flatten(1, 2).index_select(1, self.patch_order)
        stages = []
        for index, block in enumerate(self.blocks):
            cells = block(cells)
            if index in self.stage_ends:
                stages.append(cells)
            if index == self.last_narrow:
                cells = cells.index_select(1, self.narrow_to_wide)
        coarse = self.lateral(stages[2]).unflatten(1, (-1, 4)) + self.top(stages[3])[:, :, None]
        return (
            coarse.flatten(1, 2).index_select(1, self.wide_to_rows),
            self.middle(stages[1]).unflatten(1, (-1, 4)).index_select(1, self.narrow_to_rows).flatten(1, 2),
            self.fine(stages[0]).unflatten(1, (-1, 16)).index_select(1, self.narrow_to_rows).flatten(1, 2),
        )

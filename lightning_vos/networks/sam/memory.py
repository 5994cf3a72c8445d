"""SAM 2.1's memory: encoding a frame and its mask, and matching a new frame against such memories.

Unless thinned, these give SAM 2.1's own numbers for less work. A memory's keys are projected once, when it is made. Its
values keep their 64 channels through the attention, and are widened to 256 afterwards.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lightning_vos.networks.products import Affinities, Projections
from lightning_vos.networks.sam.decoder import Decoded, Decoder
from lightning_vos.networks.sam.encoder import STRIDE
from lightning_vos.networks.sam.layers import chain, linear

MOST_RECENT_MEMORIES = 6
MOST_POINTERS = 16
_SCALE = 256**-0.5


def kept_cells(grid: int, thinned: bool) -> Tensor:
    """The indices of the cells that are attended to: all, or a chessboard's black ones, those in even rows first."""
    cells = torch.arange(grid**2).reshape(grid, grid)
    return torch.cat([cells[::2, ::2], cells[1::2, 1::2]]).flatten() if thinned else cells.flatten()


class Rotation(nn.Module):
    """Rotary position encoding of those cells (..., N, 256), whose channels are sorted by `halves`."""

    def __init__(self, model: Any, grid: int, cells: Tensor) -> None:
        super().__init__()
        frequencies = model.memory_attention.rotary_emb.inv_freq
        steps = torch.arange(grid, device=frequencies.device)
        angles = (torch.cartesian_prod(steps, steps).flip(1)[..., None] * frequencies).flatten(1)[cells]
        self.cos, self.sin = nn.Buffer(angles.cos().repeat(1, 2)), nn.Buffer(angles.sin().repeat(1, 2))

    def forward(self, cells: Tensor) -> Tensor:
        turned = torch.cat([-cells[..., 128:], cells[..., :128]], dim=-1)
        return cells * self.cos + turned * self.sin


def halves(layer: nn.Linear, scale: float = 1.0) -> nn.Linear:
    """The layer with its even outputs first. A query and a key that are both sorted so have the same product."""
    order = [*range(0, 256, 2), *range(1, 256, 2)]
    return linear(scale * layer.weight[order], scale * layer.bias[order])


def _rows(planes: Tensor) -> Tensor:
    return planes.permute(0, 2, 3, 1).flatten(1, 2)


def _sine_positions(encoding: Any, grid: int, like: Tensor) -> Tensor:
    return _rows(encoding(torch.Size((1, 1, grid, grid)), like.device, like.dtype)).contiguous()


class Halving(nn.Module):
    """One of the mask downsampler's layers. Its norm is written with convolutions, so the channels need not move."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv, norm = layer.conv, layer.layer_norm
        self.weight, self.bias = (nn.Buffer(each - each.mean(dim=0)) for each in (conv.weight, conv.bias))
        self.gain, self.offset = (nn.Buffer(each.detach()[:, None, None]) for each in (norm.weight, norm.bias))
        # With few channels, a variance for each is quicker than broadcasting one.
        channels, self.eps = len(self.gain), norm.eps
        self.mean = nn.Buffer(self.gain.new_full((channels if channels <= 16 else 1, channels, 1, 1), 1 / channels))

    def forward(self, planes: Tensor) -> Tensor:
        centred = functional.conv2d(planes, self.weight, self.bias, stride=2, padding=1)
        variance = functional.conv2d(centred * centred, self.mean)
        return functional.gelu(centred / (variance + self.eps).sqrt() * self.gain + self.offset)


class Memorizer(nn.Module):
    """Coarse features (B, N, 256) and a mask's logits (B, size, size), to a memory of the M `kept_cells`.

    Returns:
        The values (B, M, 64), then the keys (B, M, 256) for each layer of the `Matcher`.
    """

    def __init__(self, model: Any, size: int, thinned: bool = False) -> None:
        super().__init__()
        encoder, self.grid = model.memory_encoder, size // STRIDE
        self.scale, self.bias = model.config.sigmoid_scale_for_mem_enc, model.config.sigmoid_bias_for_mem_enc
        self.halvings = nn.Sequential(*map(Halving, encoder.mask_downsampler.layers))
        self.mask, self.features = chain(encoder.mask_downsampler.final_conv), chain(encoder.feature_projection)
        self.fuser, self.values = encoder.memory_fuser.layers, chain(encoder.projection)
        self.kept = nn.Buffer(kept_cells(self.grid, thinned))
        positions = _sine_positions(encoder.position_encoding, self.grid, self.values.weight)
        self.positions = nn.Buffer(positions[:, self.kept])
        keys = [halves(layer.cross_attn_image.k_proj) for layer in model.memory_attention.layers]
        self.keys = Projections(torch.cat([k.weight for k in keys]), torch.cat([k.bias for k in keys]), len(keys))
        self.rotate = Rotation(model, self.grid, self.kept)

    def forward(self, coarse: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        mask = self.halvings(logits[:, None].sigmoid() * self.scale + self.bias)
        cells = self.features(coarse) + self.mask(_rows(mask))
        for block in self.fuser:
            mixed = _rows(block.depthwise_conv(cells.unflatten(1, (self.grid, self.grid)).permute(0, 3, 1, 2)))
            if block is self.fuser[-1]:
                cells, mixed = cells.index_select(1, self.kept), mixed.index_select(1, self.kept)
            normed = nn.LayerNorm.forward(block.layer_norm, mixed)
            cells = cells + block.scale * block.pointwise_conv2(functional.gelu(block.pointwise_conv1(normed)))
        values = self.values(cells)
        return values, *map(self.rotate, self.keys(values + self.positions))


class MatchingLayer(nn.Module):
    """One layer of memory attention. Cells attend to the `kept` cells, and then to each memory's share of those."""

    def __init__(self, model: Any, layer: Any, grid: int, kept: Tensor, ages: Tensor, shares: Sequence[slice]) -> None:
        super().__init__()
        own, cross = layer.self_attn, layer.cross_attn_image
        self.layer, self.kept, self.shares = layer, nn.Buffer(kept), shares
        self.rotate, self.rotate_kept = Rotation(model, grid, torch.arange(grid**2)), Rotation(model, grid, kept)
        self.own_query, self.own_key = halves(own.q_proj, _SCALE), halves(own.k_proj)
        self.own_value = chain(own.v_proj, own.o_proj)
        self.query, self.key = halves(cross.q_proj, _SCALE), halves(cross.k_proj)
        self.widen = chain(cross.v_proj, cross.o_proj)
        self.own_affinities, self.affinities = Affinities(), Affinities()
        # Projection and rotation are linear, so a memory's age adds a constant to its keys.
        self.ages = nn.Buffer(self.rotate_kept(functional.linear(ages, self.key.weight)[:, None]))

    def forward(self, cells: Tensor, keys: Sequence[Tensor], pointers: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        normed = self.layer.layer_norm1(cells)
        seen = normed.index_select(1, self.kept)
        query, key = self.rotate(self.own_query(normed)), self.rotate_kept(self.own_key(seen))
        cells = cells + self.own_affinities(query, key).softmax(dim=-1) @ self.own_value(seen)
        dated = [key + self.ages[slot, self.shares[slot]] for slot, key in enumerate(keys)]
        query, key = self.rotate(self.query(self.layer.layer_norm2(cells))), torch.cat([*dated, self.key(pointers)], 1)
        cells = cells + self.widen((self.affinities(query, key) + bias).softmax(dim=-1) @ values)
        return cells + self.layer.linear2(functional.relu(self.layer.linear1(self.layer.layer_norm3(cells))))


class Matcher(nn.Module):
    """Finds the remembered object in a new image.

    Takes the encoder's features; object pointers (B, P, 256) and how many frames old they are (B, P); and then the
    `Memorizer`'s outputs for the prompted frame and for each recent memory, newest first. Returns `Decoded`.

    Args:
        thinned: only `kept_cells` are attended to, and in memories behind the latest only their even or their odd rows.
            Means of cells would do far worse, as their keys are rotated by different angles.
        anchor_bias: added to attention's logits for the prompted frame's cells.
    """

    def __init__(self, model: Any, size: int, recent: int, thinned: bool = False, anchor_bias: float = 0) -> None:
        super().__init__()
        grid, attention = size // STRIDE, model.memory_attention
        ages = model.memory_temporal_positional_encoding.flatten(1)[[-1, *range(recent)]]
        kept = kept_cells(grid, thinned)
        rows = slice(len(kept) // 2), slice(len(kept) // 2, None)
        self.shares = [rows[slot % 2] if thinned and slot > 1 else slice(None) for slot in range(1 + recent)]
        self.layers = nn.ModuleList(
            MatchingLayer(model, layer, grid, kept, ages, self.shares) for layer in attention.layers
        )
        self.anchor_bias = nn.Buffer(ages.new_full((len(kept),), anchor_bias))
        self.norm, self.decoder = attention.layer_norm, Decoder(model, size)
        self.positions = nn.Buffer(0.1 * _sine_positions(model.vision_encoder.neck.position_encoding, grid, ages))
        self.pointer_age = model.temporal_positional_encoding_projection_layer
        self.frequencies = nn.Buffer(torch.exp(-math.log(10000) * (torch.arange(128) // 2) / 64) / (MOST_POINTERS - 1))
        self.no_prompt = nn.Buffer(model.prompt_encoder.not_a_point_embed.weight.repeat(1, 2, 1))

    def forward(
        self, coarse: Tensor, middle: Tensor, fine: Tensor, pointers: Tensor, pointer_ages: Tensor, *memories: Tensor
    ) -> Decoded:
        angles = pointer_ages[..., None] * self.frequencies
        quarters = pointers.unflatten(2, (4, 64))
        dated = (quarters + self.pointer_age(torch.cat([angles.sin(), angles.cos()], dim=-1))[:, :, None]).flatten(1, 2)
        each = 1 + len(self.layers)
        shared = [tensor[:, self.shares[index // each]] for index, tensor in enumerate(memories)]
        values = torch.cat([*shared[::each], quarters.flatten(1, 2)], dim=1)
        bias = functional.pad(self.anchor_bias, (0, values.shape[1] - len(self.anchor_bias)))
        cells = coarse + self.positions
        for index, layer in enumerate(self.layers, start=1):
            cells = layer(cells, shared[index::each], dated, values, bias)
        return self.decoder(self.norm(cells), middle, fine, self.no_prompt.expand(len(coarse), -1, -1))

"""SAM 2.1's memory: encoding a frame and its mask, and matching a new frame against such memories.

These give SAM 2.1's own numbers for less work. A memory's keys are projected once, when it is made. Its values keep
their 64 channels through the attention, and are widened to 256 afterwards.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lightning_vos.networks.int8 import Affinities
from lightning_vos.networks.sam.decoder import Decoded, Decoder
from lightning_vos.networks.sam.encoder import STRIDE
from lightning_vos.networks.sam.layers import chain, linear

MOST_RECENT_MEMORIES = 6
MOST_POINTERS = 16


class Rotation(nn.Module):
    """Rotary position encoding of (..., N, 256), on channels sorted by `halves` so that it needs no interleaving."""

    def __init__(self, model: Any, grid: int) -> None:
        super().__init__()
        frequencies = model.memory_attention.rotary_emb.inv_freq
        steps = torch.arange(grid, device=frequencies.device)
        angles = (torch.cartesian_prod(steps, steps).flip(1)[..., None] * frequencies).flatten(1)
        self.cos, self.sin = nn.Buffer(angles.cos().repeat(1, 2)), nn.Buffer(angles.sin().repeat(1, 2))

    def forward(self, cells: Tensor) -> Tensor:
        turned = torch.cat([-cells[..., 128:], cells[..., :128]], dim=-1)
        return cells * self.cos + turned * self.sin


def halves(layer: nn.Linear) -> nn.Linear:
    """The layer with its even outputs first. A query and a key that are both sorted so have the same product."""
    order = [*range(0, 256, 2), *range(1, 256, 2)]
    return linear(layer.weight[order], layer.bias[order])


def _sine_positions(encoding: Any, grid: int, like: Tensor) -> Tensor:
    return encoding(torch.Size((1, 1, grid, grid)), like.device, like.dtype).flatten(2).transpose(1, 2).contiguous()


class Memorizer(nn.Module):
    """Coarse features (B, N, 256) and a mask's logits (B, size, size), to a memory.

    Returns:
        The values (B, N, 64), then the keys (B, N, 256) for each layer of the `Matcher`.
    """

    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self.encoder, self.grid = model.memory_encoder, size // STRIDE
        self.scale, self.bias = model.config.sigmoid_scale_for_mem_enc, model.config.sigmoid_bias_for_mem_enc
        self.features, self.values = chain(self.encoder.feature_projection), chain(self.encoder.projection)
        self.positions = nn.Buffer(_sine_positions(self.encoder.position_encoding, self.grid, self.values.weight))
        self.keys = nn.ModuleList(halves(layer.cross_attn_image.k_proj) for layer in model.memory_attention.layers)
        self.rotate = Rotation(model, self.grid)

    def forward(self, coarse: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        mask = logits[:, None].sigmoid()
        cells = self.features(coarse).unflatten(1, (self.grid, self.grid)).permute(0, 3, 1, 2)
        cells = self.encoder.memory_fuser(cells + self.encoder.mask_downsampler(mask * self.scale + self.bias))
        values = self.values(cells.flatten(2).transpose(1, 2))
        return values, *(self.rotate(project(values + self.positions)) for project in self.keys)


class MatchingLayer(nn.Module):
    """One layer of memory attention."""

    def __init__(self, layer: Any, rotate: Rotation, ages: Tensor) -> None:
        super().__init__()
        own, cross = layer.self_attn, layer.cross_attn_image
        self.layer, self.rotate = layer, rotate
        self.own_query, self.own_key = halves(own.q_proj), halves(own.k_proj)
        self.own_value = chain(own.v_proj, own.o_proj)
        self.query, self.key = halves(cross.q_proj), halves(cross.k_proj)
        self.widen = chain(cross.v_proj, cross.o_proj)
        # Written out, as OpenVINO would copy the keys to transpose them for `scaled_dot_product_attention`.
        self.own_affinities, self.affinities = Affinities(), Affinities()
        # Projection and rotation are linear, so a memory's age adds a constant to its keys.
        self.ages = nn.Buffer(rotate(functional.linear(ages, self.key.weight)[:, None]))

    def forward(self, cells: Tensor, keys: Sequence[Tensor], pointers: Tensor, values: Tensor) -> Tensor:
        normed = self.layer.layer_norm1(cells)
        query, key = self.rotate(self.own_query(normed)), self.rotate(self.own_key(normed))
        cells = cells + self.own_affinities(query, key).softmax(dim=-1) @ self.own_value(normed)
        key = torch.cat([*(key + self.ages[slot] for slot, key in enumerate(keys)), self.key(pointers)], dim=1)
        query = self.rotate(self.query(self.layer.layer_norm2(cells)))
        cells = cells + self.widen(self.affinities(query, key).softmax(dim=-1) @ values)
        return cells + self.layer.linear2(functional.relu(self.layer.linear1(self.layer.layer_norm3(cells))))


class Matcher(nn.Module):
    """Finds the remembered object in a new image.

    Takes the encoder's features; object pointers (B, P, 256) and how many frames old they are (B, P); and then the
    `Memorizer`'s outputs for the prompted frame and for each recent memory, newest first. Returns `Decoded`.
    """

    def __init__(self, model: Any, size: int, recent: int) -> None:
        super().__init__()
        grid, attention = size // STRIDE, model.memory_attention
        ages = model.memory_temporal_positional_encoding.flatten(1)[[-1, *range(recent)]]
        self.layers = nn.ModuleList(MatchingLayer(layer, Rotation(model, grid), ages) for layer in attention.layers)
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
        values = torch.cat([*memories[::each], quarters.flatten(1, 2)], dim=1)
        cells = coarse + self.positions
        for index, layer in enumerate(self.layers, start=1):
            cells = layer(cells, memories[index::each], dated, values)
        return self.decoder(self.norm(cells), middle, fine, self.no_prompt.expand(len(coarse), -1, -1))

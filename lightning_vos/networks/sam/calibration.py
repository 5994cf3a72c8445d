"""SAM 2.1's parts in 8-bit integers, fitted on drawn pictures so that any weights can be used."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from lightning_vos.networks.int8 import quantized
from lightning_vos.networks.sam.decoder import BoxDecoder
from lightning_vos.networks.sam.encoder import Encoder
from lightning_vos.networks.sam.memory import MOST_POINTERS, Matcher, Memorizer

PICTURES = 12
_ON_EVERY_CELL = (
    *("own_query", "own_key", "own_value", ".query", "affinities", "linear1", "linear2"),
    *("token_to_image.k_proj", "token_to_image.v_proj", "image_to_token.q_proj", "image_to_token.o_proj"),
    "upscale_middle",
)


def dead_leaves(seed: int, size: int) -> Tensor:
    """A picture (1, size, size, 3) of heaped ellipses of all sizes, which has a photograph's edges at every scale."""
    random = np.random.default_rng(seed)
    picture, saturation = np.zeros((size, size, 3), np.uint8), random.uniform(0, 90)
    radii = 1 + size / 2 * random.uniform(0, 1, random.choice([30, 300, 3000])) ** random.uniform(3, 12)
    for radius in np.sort(radii)[::-1]:
        colour = np.clip(random.uniform(0, 255) + random.normal(0, saturation, 3), 0, 255).tolist()
        centre, axes = random.integers(0, size, 2).tolist(), (int(radius), int(radius * random.uniform(0.05, 1)))
        cv2.ellipse(picture, centre, axes, random.uniform(0, 180), 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.3, 3))
    noisy = blurred + random.normal(0, random.uniform(0, 5), picture.shape)
    return torch.from_numpy(noisy.clip(0, 255).astype(np.uint8))[None]


def int8_encoder(model: Any, size: int, trimmed: bool) -> nn.Module:
    examples = ([dead_leaves(seed, size)] for seed in range(PICTURES))
    return quantized(Encoder(model, size, trimmed), examples, lambda name: name.startswith(("blocks.", "lateral")))


def int8_memorizer(model: Any, size: int, thinned: bool) -> nn.Module:
    examples = ((features[0], logits) for _, features, logits, _ in _prompted(model, size))
    wanted = "mask", "features", "fuser."
    return quantized(Memorizer(model, size, thinned), examples, lambda name: name.startswith(wanted))


def int8_matcher(model: Any, size: int, recent: int, thinned: bool, anchor_bias: float) -> nn.Module:
    """Only the layers that run on every cell, which are nearly all of the matcher's work."""
    examples = _matches(model, size, recent, thinned)
    matcher = Matcher(model, size, recent, thinned, anchor_bias)
    return quantized(matcher, examples, lambda name: name.endswith(_ON_EVERY_CELL))


def _prompted(model: Any, size: int) -> Iterator[tuple[Tensor, tuple[Tensor, ...], Tensor, Tensor]]:
    """Pictures, each with its features, and with the logits and the pointer of something in its middle."""
    encode, decode = Encoder(model, size), BoxDecoder(model, size)
    for picture in (dead_leaves(seed, size) for seed in range(PICTURES // 3)):
        features = encode(picture)
        logits, _, pointers, _ = decode(*features, torch.tensor([[0.2, 0.2, 0.8, 0.8]]))
        yield picture, features, nn.functional.interpolate(logits, size, mode="bilinear")[:, 0], pointers[:, :1]


def _matches(model: Any, size: int, recent: int, thinned: bool) -> Iterator[list[Tensor]]:
    """The matcher's inputs for each such thing, which then moves, or gives way to another."""
    encode, memorize = Encoder(model, size), Memorizer(model, size, thinned)
    ages = torch.arange(MOST_POINTERS, dtype=torch.float32)[None]
    for seed, (picture, features, logits, pointer) in enumerate(_prompted(model, size), start=PICTURES):
        memory = memorize(features[0], logits)
        for later in (picture.roll(size // 10, dims=2), dead_leaves(seed, size)):
            yield [*encode(later), pointer.expand(-1, MOST_POINTERS, -1), ages, *memory * (1 + recent)]

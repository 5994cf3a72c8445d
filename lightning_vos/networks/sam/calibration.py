"""SAM 2.1's encoder and matcher in 8-bit integers, fitted on drawn pictures so that any weights can be used."""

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


def int8_encoder(model: Any, size: int) -> nn.Module:
    examples = ([dead_leaves(seed, size)] for seed in range(PICTURES))
    return quantized(Encoder(model, size), examples, lambda name: name.startswith("blocks."))


def int8_matcher(model: Any, size: int, recent: int) -> nn.Module:
    """Only the feed-forward layers, which are most of the matcher's linear work."""
    examples = _matches(model, size, recent)
    return quantized(Matcher(model, size, recent), examples, lambda name: name.endswith(("linear1", "linear2")))


def _matches(model: Any, size: int, recent: int) -> Iterator[list[Tensor]]:
    """The matcher's inputs for something in the middle of a picture, which then moves, or gives way to another."""
    encode, decode, memorize = Encoder(model, size), BoxDecoder(model, size), Memorizer(model, size)
    ages = torch.arange(MOST_POINTERS, dtype=torch.float32)[None]
    for seed in range(PICTURES // 3):
        picture = dead_leaves(seed, size)
        features = encode(picture)
        logits, _, pointers, _ = decode(*features, torch.tensor([[0.2, 0.2, 0.8, 0.8]]))
        memory = memorize(features[0], nn.functional.interpolate(logits, size, mode="bilinear")[:, 0])
        for later in (picture.roll(size // 10, dims=2), dead_leaves(PICTURES + seed, size)):
            yield [*encode(later), pointers[:, :1].expand(-1, MOST_POINTERS, -1), ages, *memory * (1 + recent)]

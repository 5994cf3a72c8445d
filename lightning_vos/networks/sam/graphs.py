"""SAM 2.1's parts, ready to run at one image size."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from lightning_vos.geometry import crops
from lightning_vos.geometry.boxes import Box
from lightning_vos.geometry.masks import Image
from lightning_vos.networks.runtime import Graph, Runtime
from lightning_vos.networks.sam.calibration import int8_encoder, int8_matcher, int8_memorizer
from lightning_vos.networks.sam.decoder import BoxDecoder
from lightning_vos.networks.sam.encoder import STRIDE, Encoder
from lightning_vos.networks.sam.memory import MOST_POINTERS, Matcher, Memorizer, kept_cells
from lightning_vos.networks.sam.weights import SamWeights

SMALLEST_SIZE, LARGEST_SIZE = 64, 2048
_MATCHING_LAYERS = 4


class SamGraphs:
    """Each graph is compiled when it is first used. The modules of the same names give the shapes.

    Args:
        int8: the encoder, the matcher and the memorizer compute mostly in 8-bit integers, if the runtime is faster so.
        thinned: as in `Matcher`.
    """

    def __init__(
        self,
        weights: SamWeights,
        runtime: Runtime,
        size: int,
        int8: bool = False,
        thinned: bool = False,
    ) -> None:
        if size % 32 or not SMALLEST_SIZE <= size <= LARGEST_SIZE:
            raise ValueError(f"an image size is a multiple of 32 from {SMALLEST_SIZE} to {LARGEST_SIZE}, not {size}")
        self.weights, self.runtime, self.size = weights, runtime, size
        self.int8 = int8 and runtime.gains_by_int8
        self.thinned = thinned
        self._cells = (size // STRIDE) ** 2

    def squares(self, image: Image, regions: Sequence[Box]) -> Image:
        """Each region of whole pixels, stretched to a square: (B, size, size, 3)."""
        return np.stack([crops.crop(image, region, (self.size, self.size)) for region in regions])

    def encode(self, image: Image, regions: Sequence[Box]) -> tuple[Tensor, ...]:
        return self.encoder(torch.from_numpy(self.squares(image, regions)))

    @cached_property
    def encoder(self) -> Graph:
        return self._encoder(trimmed=False)

    @cached_property
    def trimmed_encoder(self) -> Graph:
        return self._encoder(trimmed=True)

    def _encoder(self, trimmed: bool) -> Graph:
        name, build = ("encoder-int8", int8_encoder) if self.int8 else ("encoder", Encoder)
        return self._compile(name, build, [torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8)], trimmed)

    @cached_property
    def box_decoder(self) -> Graph:
        return self._compile("box-decoder", BoxDecoder, [*self._features(), torch.zeros(1, 4)])

    @cached_property
    def memorizer(self) -> Graph:
        name, build = ("memorizer-int8", int8_memorizer) if self.int8 else ("memorizer", Memorizer)
        return self._compile(name, build, [self._features()[0], torch.zeros(1, self.size, self.size)], self.thinned)

    def compile_matcher(self, recent: int, anchor_bias: float = 0.0) -> Graph:
        """The matcher for one prompted memory and that many recent ones."""
        pointers = [torch.zeros(1, MOST_POINTERS, 256), torch.zeros(1, MOST_POINTERS)]
        kept = len(kept_cells(self.size // STRIDE, self.thinned))
        widths = [64, *[256] * _MATCHING_LAYERS] * (1 + recent)
        inputs = [*self._features(), *pointers, *(torch.zeros(1, kept, width) for width in widths)]
        name, build = ("matcher-int8", int8_matcher) if self.int8 else ("matcher", Matcher)
        return self._compile(name, build, inputs, recent, self.thinned, anchor_bias)

    def _features(self) -> list[Tensor]:
        return [torch.zeros(1, count * self._cells, width) for count, width in ((1, 256), (4, 64), (16, 32))]

    def _compile(self, name: str, build: Callable[..., nn.Module], inputs: Sequence[Tensor], *settings: float) -> Graph:
        key = repr((self.weights.key, settings))
        return self.runtime.compile(
            f"sam-{name}-{self.size}", lambda: build(self.weights.model, self.size, *settings), inputs, key
        )

"""What the SAM matcher remembers of one object."""

from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor

from lightning_vos.networks.sam.memory import MOST_POINTERS
from lightning_vos.tracking.likeness import Appearance


@dataclass(frozen=True, eq=False)
class Memory:
    """One frame's view of the object.

    Attributes:
        tensors: the `Memorizer`'s values and keys, without the batch.
        pointer: (256,), the decoder's summary of the object.
        appearance: what was under its mask.
    """

    tensors: tuple[Tensor, ...]
    pointer: Tensor
    appearance: Appearance


class MemoryBank:
    """The prompted frame, the latest frame, and a few earlier ones `spacing` apart. Its size never changes.

    It starts as if the prompted frame had been shown many times, so the matcher has one shape for every frame.
    """

    def __init__(self, anchor: Memory, recent: int, spacing: int) -> None:
        self.anchor, self.spacing = anchor, spacing
        self.recent = deque([anchor] * recent, maxlen=recent)
        self.pointers = deque([anchor.pointer] * (MOST_POINTERS - 1), maxlen=MOST_POINTERS - 1)
        self.added = 0

    def add(self, memory: Memory) -> None:
        if self.added % self.spacing:
            self.recent.popleft()
        self.recent.appendleft(memory)
        self.pointers.appendleft(memory.pointer)
        self.added += 1

    def matcher_inputs(self) -> list[Tensor]:
        """What the `Matcher` takes after the features, without the batch."""
        ages = [min(self.added + 1, MOST_POINTERS - 1), *range(1, MOST_POINTERS)]
        tensors = [tensor for memory in (self.anchor, *self.recent) for tensor in memory.tensors]
        return [torch.stack([self.anchor.pointer, *self.pointers]), torch.tensor(ages, dtype=torch.float32), *tensors]

"""First-frame fine-tuning (BoLTVOS-ft), with Box2Seg's loss and augmentations."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from lightning_vos.errors import InputError
from lightning_vos.geometry.masks import Image, Mask
from lightning_vos.networks.runtime import Graph, fastest_precision
from lightning_vos.tracking.framing import Framing
from lightning_vos.training.box2seg.loss import mask_loss
from lightning_vos.training.box2seg.views import Views, cut

_ENCODED_AT_ONCE = 4


def _for_convolutions(tensor: Tensor) -> Tensor:
    """Feature maps with their channels last in memory, which makes a step a quarter cheaper on a CPU."""
    is_map = tensor.ndim == 4 and tensor.is_floating_point()
    return tensor.contiguous(memory_format=torch.channels_last) if is_map else tensor


class FirstFrameTuner:
    """Encodes a few augmented views of the first frame once, and then trains only the head on them, with Adam.

    Args:
        steps: the paper's number. The defaults suit `DeepLabSegmenter`; SAM's decoder needs fewer and smaller steps.
        views: how many crops there are, the first of them plain. Each costs one pass of the frozen encoder.
        batch_size: views in a step.
        learning_rate: at its peak, after a tenth of the steps; it then falls linearly to 0.
        augmentations: how views are made.
        seed: every object draws its views from this seed, so its masks do not depend on what was tracked before.
    """

    def __init__(
        self,
        steps: int = 300,
        views: int = 48,
        batch_size: int = 2,
        learning_rate: float = 4e-3,
        augmentations: Views = Views(),  # noqa: B008
        seed: int = 0,
    ) -> None:
        if min(steps, views, batch_size) < 1 or seed < 0 or not 0 < learning_rate < math.inf:
            raise InputError("fine_tune: steps, views, batch_size and learning_rate are above 0, and seed is not below")
        self.steps, self.views, self.batch_size, self.learning_rate = steps, views, batch_size, learning_rate
        self.augmentations, self.seed = augmentations, seed

    def tune(self, head: nn.Module, encoder: Graph, framing: Framing, image: Image, mask: Mask) -> None:
        rng, device = np.random.default_rng(self.seed), next(head.parameters()).device
        *inputs, truths = (tensor.to(device) for tensor in self._examples(encoder, framing, image, mask, rng))
        rounds = math.ceil(self.steps * self.batch_size / self.views)
        order = torch.from_numpy(np.concatenate([rng.permutation(self.views) for _ in range(rounds)])).to(device)

        # Evaluation mode keeps batch norm's statistics, and keeps dropout from drawing random numbers.
        head.eval().requires_grad_(True).to(memory_format=torch.channels_last)
        optimizer = torch.optim.Adam(head.parameters(), self.learning_rate, fused=True)
        halved = fastest_precision(device) == "bfloat16" or (device.type == "cuda" and torch.cuda.is_bf16_supported())
        for step, rows in enumerate(order.split(self.batch_size)[: self.steps]):
            share = min(10 * (step + 1), (self.steps - step) / 0.9, self.steps) / self.steps
            optimizer.param_groups[0]["lr"] = share * self.learning_rate
            with torch.enable_grad():
                with torch.autocast(device.type, torch.bfloat16, enabled=halved):
                    logits = head(*(tensor[rows] for tensor in inputs))[0]
                loss = torch.stack([*mask_loss(logits, truths[rows]).values()]).sum()
                loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if not loss.isfinite():
            raise InputError("fine_tune.learning_rate: is too high, and the loss is not a number")

    def _examples(
        self, encoder: Graph, framing: Framing, image: Image, mask: Mask, rng: np.random.Generator
    ) -> list[Tensor]:
        """The head's inputs, then the true masks, each with a row for each view."""
        made = [cut(image, mask, framing)]
        made += [self.augmentations(image, mask, framing, rng) for _ in range(self.views - 1)]
        squares, boxes, truths = (torch.from_numpy(np.stack(column)) for column in zip(*made, strict=True))
        encoded = [map(_for_convolutions, encoder(part)) for part in squares.split(_ENCODED_AT_ONCE)]
        return [*(torch.cat(column) for column in zip(*encoded, strict=True)), boxes, truths]

"""A detector made of SAM 2.1's modules, which looks only at the search region."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_vos.geometry import crops
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.networks.checkpoint import Weights
from lightning_vos.networks.runtime import Backend, Precision, Runtime
from lightning_vos.networks.sam.graphs import SamGraphs
from lightning_vos.networks.sam.memory import MOST_RECENT_MEMORIES
from lightning_vos.networks.sam.weights import TINY, SamWeights
from lightning_vos.tracking.first_mask import FirstMask
from lightning_vos.tracking.likeness import Appearance, Picture, likeness
from lightning_vos.tracking.memory_bank import Memory, MemoryBank
from lightning_vos.tracking.probation import Probation
from lightning_vos.tracking.records import Choice, Detection, Frame, Template


@dataclass(frozen=True, eq=False)
class View:
    """What a candidate needs to become a memory: the encoded region, its coarse features, a pointer and its looks."""

    region: Box
    features: Tensor
    pointer: Tensor
    appearance: Appearance
    glanced: bool = False


@dataclass
class Known:
    """The matcher's state for one object, with how many more frames may be only glanced at."""

    bank: MemoryBank
    probation: Probation
    glances: int = 0


def _batched(rows: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    return [column[0][None] if len(rows) == 1 else torch.stack(column) for column in zip(*rows, strict=True)]


def _viewable(region: Box, size: Size) -> Box:
    """SAM 2.1 has never seen a blank border, so a region is moved into the frame rather than padded."""
    return crops.slide_inside(crops.snap(region), size)


class SamMatcher:
    """Matches each search region against its object's memory, and proposes SAM 2.1's three masks.

    A candidate's score is the chance that the object is in the region, times its mask's predicted IoU, times its
    `likeness` to the object.

    Args:
        size: regions are stretched to a square of this side, a multiple of 32. Time grows with its square.
        prompt_size: the same, for making the first mask from a box.
        recent: memories beside the prompted frame's, from 1 to 6.
        spacing: behind the latest, the recent memories are one in this many of those that entered.
        remember_above: a chosen candidate enters the memory only with a score above this.
        glances: after a sure frame, up to this many are seen through the trimmed encoder, and are not remembered.
        sure_above: a frame is sure with a score above this. A glance that is not is repeated with the whole encoder.
        probation: for this many frames after a break in an object's track its scores are cubed; see `Probation`.
        regain_above: on probation, only a score above this enters the memory, which ends the probation.
        verify: without this, a score leaves out the likeness.
        anchor_margin: context kept around the object in the prompted frame's memory, as in `FittedRegion`.
        anchor_least: the smallest side of that memory's region, in pixels.
        anchor_bias: added to attention's logits for that memory, the only one that cannot have drifted.
        weights: a SAM 2.1 video model's name on the Hugging Face hub, or a folder.
        revision: of the model on the hub.
        prompt_weights: a second such model, whose answers to the box join those of the first.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        backend: `auto` is the fastest on the device.
        precision: `auto` is the fastest on the device.
        int8: most linear layers compute in 8-bit integers, with OpenVINO on a CPU that has AVX-512 VNNI.
        thin_memory: the matcher attends to half of the cells, and to a quarter of the older memories'.
    """

    def __init__(
        self,
        size: int = 448,
        prompt_size: int = 896,
        recent: int = 2,
        spacing: int = 4,
        remember_above: float = 0.5,
        glances: int = 0,
        sure_above: float = 0.8,
        probation: int = 0,
        regain_above: float = 0.6,
        verify: bool = True,
        anchor_margin: float = 0.3,
        anchor_least: float = 200.0,
        anchor_bias: float = 0.0,
        weights: Weights = TINY,
        revision: str | None = None,
        prompt_weights: Weights | None = None,
        device: str = "auto",
        backend: Backend = "auto",
        precision: Precision = "auto",
        int8: bool = False,
        thin_memory: bool = False,
    ) -> None:
        if not 1 <= recent <= MOST_RECENT_MEMORIES:
            raise ValueError(f"recent must be from 1 to {MOST_RECENT_MEMORIES}, not {recent}")
        if spacing < 1 or min(anchor_margin, glances, probation) < 0:
            raise ValueError("spacing must be at least 1, and anchor_margin, glances and probation at least 0")
        self.recent, self.spacing, self.verify, self.probation = recent, spacing, verify, probation
        self.remember_above, self.regain_above = remember_above, regain_above
        self.glances, self.sure_above = glances, sure_above
        self.anchor_margin, self.anchor_least = anchor_margin, anchor_least
        runtime = Runtime(device, backend, precision)
        self.sam = SamGraphs(SamWeights(weights, revision), runtime, size, int8, thin_memory)
        self.models = [self.sam.weights, *([SamWeights(prompt_weights)] if prompt_weights else [])]
        self.first_mask = FirstMask([SamGraphs(model, runtime, prompt_size) for model in self.models])
        self.matcher = self.sam.compile_matcher(recent, anchor_bias)

    def provenance(self) -> dict[str, Any]:
        weights = {model.source: model.sha256 for model in self.models}
        return {**self.sam.runtime.describe(), "int8": self.sam.int8, "weights": weights}

    def start(self, frame: Frame, templates: Sequence[Template]) -> list[tuple[Known, Detection]]:
        started = []
        for template in templates:
            mask, pointer = self.first_mask(frame, template)
            region = crops.with_margin(template.box, self.anchor_margin, frame.size, self.anchor_least)
            features, (picture,) = self._encode(frame, [region])
            appearance = picture.appearance(mask.logits_in(region, (self.sam.size // 4,) * 2) > 0)
            view = View(region, features[0][0], pointer, appearance)
            (anchor,) = self._memorize([Choice(Detection(template.box, 1.0, mask, view), 1.0, True)], sharpness=100.0)
            known = Known(MemoryBank(anchor, self.recent, self.spacing), Probation(self.probation, template.box))
            started.append((known, Detection(template.box, 1.0, mask)))
        return started

    def propose(self, frame: Frame, states: Sequence[Known], regions: Sequence[Box]) -> list[list[Detection]]:
        regions = [_viewable(region, frame.size) for region in regions]
        sure: dict[int, list[Detection]] = {}
        if rows := [row for row, known in enumerate(states) if known.glances]:
            found = self._look(frame, [states[row] for row in rows], [regions[row] for row in rows], glance=True)
            sure = {row: each for row, each in zip(rows, found, strict=True) if any(map(self._is_sure, each))}
        rows = [row for row in range(len(states)) if row not in sure]
        rest = iter(self._look(frame, [states[r] for r in rows], [regions[r] for r in rows]) if rows else ())
        return [sure.get(row) or next(rest) for row in range(len(states))]

    def _is_sure(self, detection: Detection) -> bool:
        return detection.score > self.sure_above

    def _look(
        self, frame: Frame, states: Sequence[Known], regions: Sequence[Box], glance: bool = False
    ) -> list[list[Detection]]:
        features, pictures = self._encode(frame, regions, glance)
        memories = _batched([known.bank.matcher_inputs() for known in states])
        logits, ious, pointers, presence = self.matcher(*features, *memories)
        cells, scores = logits.cpu().numpy(), (ious * presence.sigmoid()).tolist()
        candidates: list[list[Detection]] = [[] for _ in regions]
        for row, (region, known) in enumerate(zip(regions, states, strict=True)):
            first, recent = known.bank.anchor.appearance, [memory.appearance for memory in known.bank.recent]
            for answer in (1, 2, 3):
                mask = MaskPatch(cells[row, answer], region)
                if mask.box is not None:
                    appearance = pictures[row].appearance(mask.logits > 0, first)
                    alike = likeness(appearance, first, recent) if self.verify else 1.0
                    view = View(region, features[0][row], pointers[row, answer], appearance, glance)
                    score = known.probation.judge(scores[row][answer] * alike)
                    candidates[row].append(Detection(mask.box, score, mask, view))
        return candidates

    def commit(self, frame: Frame, states: Sequence[Known], choices: Sequence[Choice]) -> None:
        kept = []
        for row, (known, choice) in enumerate(zip(states, choices, strict=True)):
            known.probation.follow(choice)
            glanced = choice.present and choice.detection.evidence.glanced
            sure = choice.present and self._is_sure(choice.detection)
            known.glances = 0 if not sure else known.glances - 1 if glanced else self.glances
            least = self.regain_above if known.probation.left else self.remember_above
            if choice.present and not glanced and choice.detection.score > least:
                kept.append(row)
        if kept:
            for row, memory in zip(kept, self._memorize([choices[row] for row in kept]), strict=True):
                states[row].bank.add(memory)
                states[row].probation.end()

    def _encode(
        self, frame: Frame, regions: Sequence[Box], glance: bool = False
    ) -> tuple[tuple[Tensor, ...], list[Picture]]:
        squares = self.sam.squares(frame.image, regions)
        features = (self.sam.trimmed_encoder if glance else self.sam.encoder)(torch.from_numpy(squares))
        return features, [*map(Picture, squares, features[0].cpu().numpy())]

    def _memorize(self, choices: Sequence[Choice], sharpness: float = 1.0) -> list[Memory]:
        views: list[View] = [choice.detection.evidence for choice in choices]
        logits = []
        for choice, view in zip(choices, views, strict=True):
            assert choice.detection.mask is not None
            logits.append(choice.detection.mask.logits_in(view.region, (self.sam.size, self.sam.size)))
        features = torch.stack([view.features for view in views])
        outputs = self.sam.memorizer(features, torch.from_numpy(np.stack(logits) * np.float32(sharpness)))
        return [
            Memory(tuple(output[row] for output in outputs), view.pointer, view.appearance)
            for row, view in enumerate(views)
        ]

"""Trackers whose stages are not run again for inputs that they have seen, and scoring that is not either."""

import json
from functools import partial
from importlib import metadata
from typing import Any, Self

from lightning_vos.data import fingerprint
from lightning_vos.data.sequence import Sequence
from lightning_vos.evaluation import protocols, running
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.metrics.segmentation import Measures
from lightning_vos.runs.shelf import Shelf, Store, digest
from lightning_vos.runs.source import code_hashes, named_files, source_hash
from lightning_vos.tracking.cached_stages import CachedDetector, CachedSegmenter, detection_key
from lightning_vos.tracking.config import build_stage, build_tracker, without_devices
from lightning_vos.tracking.decision import Decision
from lightning_vos.tracking.tracker import Tracker

_LIBRARIES = {"torch", "torchvision", "openvino", "transformers", "timm", "opencv-python-headless", "pillow", "av"}
_STAGES_KEPT = 2  # Of each name: a sweep changes some stages at every trial, and the others hold networks.


class StageCache:
    """Builds trackers for the protocols in `protocols.py`, one in use at a time. Leaving a `with` block saves.

    An entry's key holds the stage's settings, weights, code, device, precision and libraries, the content of the
    sequence's frames, and the call's own arguments.

    Args:
        seed: what the caller seeds each sequence with.
        revisits: the caller returns to sequences, so what is read of them stays in memory.
    """

    def __init__(self, seed: int = 0, revisits: bool = True) -> None:
        self.store, self._seed, self._revisits = Store(), seed, revisits
        self._versions = sorted({f"{d.name} {d.version}" for n in _LIBRARIES for d in metadata.distributions(name=n)})
        self._stages: dict[str, dict[str, Any]] = {}
        self._identities: dict[str, str] = {}
        self._latest: Sequence | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.flush()

    def tracker(self, config: dict[str, Any]) -> Tracker:
        """The tracker of a resolved config. It runs live unless its detector has `uses_commit = False`."""
        tracker = build_tracker(config, self._stage)
        if isinstance(segmenter := tracker.segmenter, CachedSegmenter):
            # A prior reads a mask's centre from its logits, and the rule `surest` compares them.
            blind, smallest = not getattr(tracker.motion, "uses_masks", True), tracker.overlap == "smallest"
            segmenter.exact = lambda sequence: blind and (smallest or len(sequence.starts) == 1)
            if not isinstance(tracker.detector, CachedDetector):
                tracker.segmenter = segmenter.stage
        self._scoring = [self._identities["segmenter"] if tracker.segmenter else None]
        self._scoring += [tracker.prompt, tracker.box_rule, tracker.overlap, source_hash(__name__)]
        return tracker

    def measure(self, protocol: Protocol, tracker: Tracker, sequence: Sequence) -> Any:
        """`protocol.measure` of the latest tracker's run. A frame's scores are kept by the candidates chosen."""
        if protocol.run is running.segment and isinstance(tracker.detector, CachedDetector) and not tracker.reads_masks:
            content = fingerprint.of_frames(sequence), fingerprint.of_truth(sequence)
            shelf, scored = self.store.shelf("scores", [self._scoring, content]), set(sequence.scored_frames)
            decisions = (each for each in running.decide(tracker, sequence) if each.frame.index in scored)
            return protocols.by_object(sequence, [self._measures(shelf, sequence, each) for each in decisions])
        return protocol.measure(sequence, protocol.run(tracker, sequence))

    def _measures(self, shelf: Shelf, sequence: Sequence, decision: Decision) -> dict[int, Measures]:
        def run() -> bytes:
            return json.dumps(protocols.measure_frame(sequence, running.segmentation(sequence, decision))).encode()

        key = decision.frame.index, *[c.present and detection_key(c.detection) for c in decision.choices.values()]
        if key not in shelf.decoded:
            stored = json.loads(shelf.get(digest(repr(key)), run))
            shelf.decoded[key] = {int(object_id): measures for object_id, measures in stored.items()}
        return shelf.decoded[key]

    def _stage(self, name: str, config: dict[str, Any]) -> Any:
        kept, key = self._stages.setdefault(name, {}), json.dumps(config)
        stage, identity = kept[key] = kept.pop(key, None) or self._build(name, config)
        if len(kept) > _STAGES_KEPT:
            del kept[next(iter(kept))]
        self._identities[name] = identity
        return stage

    def _build(self, name: str, config: dict[str, Any]) -> tuple[Any, str]:
        stage = build_stage(name, config)
        if name != "segmenter" and (name != "detector" or getattr(stage, "uses_commit", True)):
            return stage, ""
        code = code_hashes(config, CachedDetector.__module__)
        provenance: dict[str, Any] = getattr(stage, "provenance", dict)()
        files = None if "weights" in provenance else named_files(config)
        shared = [config["class_path"], provenance, files, code, self._versions, self._seed]
        own = digest([shared, without_devices(config)])
        features = digest([shared, getattr(stage, "feature_settings", None)])
        shelves = partial(self._shelf, own, features, hasattr(stage, "watch"))
        return (CachedSegmenter if name == "segmenter" else CachedDetector)(stage, shelves), own

    def _shelf(self, own: str, features: str, sees_truth: bool, kind: str, sequence: Sequence) -> Shelf:
        if sequence is not self._latest:
            self.store.flush()
            if not self._revisits:
                self.store.forget()
            self._latest = sequence
        truth = [sequence.name, fingerprint.of_truth(sequence)] if sees_truth else None
        return self.store.shelf(kind, [features if kind == "features" else own, fingerprint.of_frames(sequence), truth])

"""Tracking each object both ways from its first prompt, with results in the order of the frames."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from lightning_vos.data.disk_stack import DiskStack
from lightning_vos.data.video import Video
from lightning_vos.data.video_frames import backwards
from lightning_vos.geometry.masks import Image, Labels
from lightning_vos.runs.background import prefetch
from lightning_vos.tracking.records import FrameResult, ObjectResult, Prompt
from lightning_vos.tracking.tracker import Tracker


def first_prompts(prompts: Iterable[Prompt]) -> dict[int, Prompt]:
    """Each object's earliest, by id."""
    return {prompt.object_id: prompt for prompt in sorted(prompts, key=lambda prompt: prompt.frame, reverse=True)}


def track_both_ways(
    tracker: Tracker,
    video: Video,
    images: Iterable[Image],
    prompts: Sequence[Prompt],
    scratch: Path | None = None,
    on_backward: Callable[[], object] = lambda: None,
) -> Generator[FrameResult, None, None]:
    """As `tracker.track(images, prompts)`, with each object also in the frames before its first prompt.

    The backward pass comes first, and its results wait on disk.

    Args:
        images: the video's frames, forwards.
        scratch: the folder that they wait in, if not the system's.
        on_backward: called at each frame of the backward pass.
    """
    firsts = {key: prompt for key, prompt in first_prompts(prompts).items() if prompt.frame > 0}
    with closing(DiskStack[tuple[Labels, dict[int, ObjectResult]]](scratch)) as waiting:
        if firsts:
            last = max(prompt.frame for prompt in firsts.values())
            mirrored = [replace(prompt, frame=last - prompt.frame) for prompt in firsts.values()]
            with closing(prefetch(backwards(video, last, scratch=scratch))) as earlier:
                for result in tracker.track(earlier, mirrored):
                    index = last - result.frame.index
                    objects = {key: found for key, found in result.objects.items() if index < firsts[key].frame}
                    waiting.append((result.labels, objects))
                    on_backward()
        for result in tracker.track(images, prompts):
            yield _joined(result, *waiting.pop()) if waiting else result


def _joined(forward: FrameResult, labels: Labels, objects: dict[int, ObjectResult]) -> FrameResult:
    """With the objects of the backward pass. A pixel that both passes claim goes to the more confident object."""
    everyone = dict(sorted((forward.objects | objects).items()))
    ahead, behind = np.full(256, -np.inf, np.float32), np.full(256, -np.inf, np.float32)
    for table, found in ((ahead, forward.objects), (behind, objects)):
        table[list(found)] = [each.confidence for each in found.values()]
    claimed, merged = labels > 0, forward.labels.copy()
    theirs, ours = labels[claimed], merged[claimed]
    merged[claimed] = np.where(behind[theirs] > ahead[ours], theirs, ours)
    return FrameResult(forward.frame, merged, everyone)

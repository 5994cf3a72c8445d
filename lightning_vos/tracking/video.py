"""Tracking through a video, into a folder of masks, boxes and an overlay."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import Any

from lightning_vos.data.image_files import ImageFiles
from lightning_vos.data.images import write_labels
from lightning_vos.data.mask_results import BOXES, BOXES_HEADER
from lightning_vos.data.video import Video, open_video
from lightning_vos.data.video_writer import VideoWriter
from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.geometry.masks import Image
from lightning_vos.runs.background import BackgroundWriter, prefetch
from lightning_vos.runs.folder import check_folder, open_run
from lightning_vos.runs.record import provenance_fields
from lightning_vos.tracking.backward import track_both_ways
from lightning_vos.tracking.overlay import draw_overlay
from lightning_vos.tracking.prompts import check_prompt
from lightning_vos.tracking.records import FrameResult, Prompt
from lightning_vos.tracking.tracker import Tracker

MOST_FRAMES = 10**7
OUTPUTS = [BOXES, "overlay.mp4", *(f"masks/{'[0-9]' * digits}.png" for digits in (5, 6, 7))]


def check_job(video: Video, prompts: Sequence[Prompt], out: Path, other_inputs: Sequence[Path] = ()) -> None:
    """Refuses all that can be refused without a tracker, and changes no earlier output."""
    if not prompts:
        raise InputError("nothing to track: give a --box or a --mask")
    if (video.length or 0) > MOST_FRAMES:
        raise InputError(f"{video.path}: has {video.length:,} frames, and the limit is {MOST_FRAMES:,}")
    seen = set()
    for prompt in prompts:
        check_prompt(prompt, video.size)
        if (prompt.object_id, prompt.frame) in seen:
            raise InputError(f"object {prompt.object_id} has two prompts on frame {prompt.frame}; give each its own id")
        seen.add((prompt.object_id, prompt.frame))
        if prompt.frame < 0:
            raise InputError(f"object {prompt.object_id}: frames are counted from 0, so there is no {prompt.frame}")
    last = max(prompt.frame for prompt in prompts)
    if (count := video.count(last + 1)) <= last:
        raise InputError(f"{video.path}: has frames 0 to {count - 1}, but a prompt is for frame {last}")
    for path in (video.path, *other_inputs):
        real, folder = path.resolve(), out.resolve()
        written = any(real.match(name) and real.parents[name.count("/")] == folder for name in OUTPUTS)
        if written or real == folder / "masks":
            raise InputError(f"{path}: this run would replace it; copy it elsewhere, or choose another --out")
    check_folder(out, "track", OUTPUTS)


def track_video(
    tracker: Tracker,
    source: Video | Path | str,
    prompts: Sequence[Prompt],
    out: Path | str,
    *,
    config: dict[str, Any] | None = None,
    frame_rate: Fraction | None = None,
    overlay: Callable[[FrameResult], Image] | None = draw_overlay,
    on_frame: Callable[[FrameResult], object] | None = None,
    backward: bool = False,
    on_backward: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """Writes `masks/`, `boxes.csv`, `overlay.mp4` and `run.json` afresh, and returns what `run.json` says.

    Decoding and writing run beside the tracker, a few frames deep. After an error, the frames before it are all there.

    Args:
        config: the tracker's resolved config, for `run.json`.
        frame_rate: the overlay's, if not the source's.
        overlay: draws a frame of the overlay. None writes no video.
        on_frame: called with each result, on the caller's thread.
        backward: also track each object from its first prompt back to frame 0. That pass comes first.
        on_backward: called at each frame of it.
    """
    video, out = open_video(source) if isinstance(source, str | Path) else source, Path(out)
    check_job(video, prompts, out)
    described = [_describe(prompt) for prompt in prompts]
    identity = {"source": video.path.resolve(), "prompts": described, "backward": backward, "tracker": config}
    rate = frame_rate or video.frame_rate
    with open_run(out, "track", identity, outputs=OUTPUTS, start_over=True) as run:
        run.update(size=video.size, frame_rate=float(rate), **provenance_fields(tracker.provenance()))
        if isinstance(video, ImageFiles):
            run.record["frame_files"] = [file.name for file in video.files]
        tracker.seconds.clear()
        files = _ResultFiles(out, video, rate, overlay)
        seconds: dict[str, float] = defaultdict(float)
        try:
            with files.opened, BackgroundWriter() as writer, closing(prefetch(_timed(video, seconds))) as images:
                results: Iterator[FrameResult]
                if backward:
                    results = track_both_ways(tracker, video, images, prompts, out, on_backward)
                else:
                    results = tracker.track(images, prompts)
                for result in results:
                    writer.submit(files.write, result)
                    if on_frame is not None:
                        on_frame(result)
        finally:
            run.record.update(frames=files.frames, seconds={**seconds, **tracker.seconds, "write": files.seconds})
    return run.record


def _describe(prompt: Prompt) -> dict[str, Any]:
    pixels = None if prompt.mask is None else int(prompt.mask.sum())
    return {"object": prompt.object_id, "frame": prompt.frame, "box_xyxy": prompt.box, "mask_pixels": pixels}


def _timed(video: Video, seconds: dict[str, float]) -> Iterator[Image]:
    with closing(video.frames()) as images:
        began = time.perf_counter()
        for image in images:
            seconds["decode"] += time.perf_counter() - began
            yield image
            began = time.perf_counter()


class _ResultFiles:
    """The three outputs, a frame at a time. Leaving `opened` completes them."""

    def __init__(self, out: Path, video: Video, rate: Fraction, draw: Callable[[FrameResult], Image] | None) -> None:
        self.frames, self.seconds, self._out, self._draw = 0, 0.0, out, draw
        with ExitStack() as stack:
            self._table = stack.enter_context((out / BOXES).open("w", encoding="ascii", newline=""))
            self._table.write(f"{BOXES_HEADER}\n")
            if draw is not None:
                self._video = stack.enter_context(closing(VideoWriter(out / "overlay.mp4", video.size, rate)))
            self.opened = stack.pop_all()

    def write(self, result: FrameResult) -> None:
        began, index = time.perf_counter(), result.frame.index
        write_labels(self._out / "masks" / f"{index:05d}.png", result.labels)
        for object_id, found in result.objects.items():
            box = ",".join(f"{value:.2f}" for value in boxes.to_xywh(found.box))
            self._table.write(f"{index},{object_id},{box},{found.confidence:.4f},{int(found.present)}\n")
        self._table.flush()
        if self._draw is not None:
            self._video.write(self._draw(result))
        self.frames += 1
        self.seconds += time.perf_counter() - began

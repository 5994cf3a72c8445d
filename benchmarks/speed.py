"""Seconds a frame of our trackers beside stock SAM 2.1-tiny, taking turns on each clip. Run it on a quiet machine.

    python benchmarks/speed.py DAVIS2016_ROOT
    python benchmarks/speed.py DAVIS2016_ROOT --trackers balanced "balanced detector.backend=torch"

"× stock" is stock's median at 1024 px over ours, on frames 10–30. Ours is `track`'s job, with decoding and writing.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from stock_sam import StockSam, faster_dtype, write_masks

from lightning_vos import Prompt, Tracker, load_tracker
from lightning_vos.data.datasets import open_dataset
from lightning_vos.data.sequence import Sequence
from lightning_vos.evaluation.thinning import thinned
from lightning_vos.geometry.masks import box_of
from lightning_vos.networks.runtime import choose_device
from lightning_vos.tracking.sam_matcher import SamMatcher
from lightning_vos.tracking.video import track_video

FIRST, LAST = 10, 30
# Past the last timed frame, so that frames are still being decoded while it is tracked.
FRAMES = 36


def time_graphs(tracker: Tracker, detector: SamMatcher) -> None:
    """Splits the detector's time by network."""
    parts = ["encoder", "memorizer", *["trimmed_encoder"] * bool(detector.glances)]
    for owner, name in ((detector, "matcher"), *((detector.sam, part) for part in parts)):

        def timed(*inputs, graph=getattr(owner, name), stage=name):  # noqa: B008
            began = time.perf_counter()
            outputs = graph(*inputs)
            tracker.seconds[f"({stage})"] += time.perf_counter() - began
            return outputs

        setattr(owner, name, timed)


def run_ours(tracker: Tracker, clip: Sequence, prompts: list[Prompt]) -> list[dict[str, float]]:
    """For each frame, the seconds of each stage and the `total` since the frame before."""
    with TemporaryDirectory() as folder:
        frames = Path(folder, "frames")
        frames.mkdir()
        for path in clip.sources[:FRAMES]:
            shutil.copy(path, frames)
        marks = [{"total": time.perf_counter()}]

        def mark(_: object) -> None:
            marks.append({"total": time.perf_counter(), **tracker.seconds})

        record = track_video(tracker, frames, prompts, Path(folder, "out"), on_frame=mark)
    beside = {f"{stage} (beside)": record["seconds"][stage] / record["frames"] for stage in ("decode", "write")}
    return [{key: now[key] - before.get(key, 0) for key in now} | beside for before, now in pairwise(marks)]


def start_up(code: str) -> float:
    """Seconds for a new process to be ready for a frame, with the caches warm."""
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, cwd=Path(__file__).parent)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--dataset", default="davis2016")
    parser.add_argument("--clips", nargs="+", default=["camel", "libby", "parkour"])
    parser.add_argument("--trackers", nargs="+", default=["fast", "balanced", "accurate"], help="each with overrides")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1024, 512], help="stock's; ratios are to the first")
    parser.add_argument("--every", type=int, default=1, help="all see only every Nth frame")
    parser.add_argument("--stock-masks", type=Path, help="stock goes on to each clip's end, and saves its masks here")
    arguments = parser.parse_args()

    dataset = open_dataset(arguments.dataset, arguments.root, sequences=arguments.clips)
    clips = thinned(dataset, arguments.every).sequences
    prompts = {c.name: [Prompt(key, box_of(c.labels(0) == key)) for key in c.starts] for c in clips}
    trial = [clips[0].frame(index) for index in range(2)], prompts[clips[0].name][0].box
    device = choose_device("auto")
    dtype = faster_dtype(device, *trial)
    stocks = [StockSam(size, device, dtype) for size in arguments.sizes]
    peers = {f"stock, {stock.size} px, {str(stock.dtype).removeprefix('torch.')}": stock for stock in stocks}
    starts = {
        name: start_up(f"from stock_sam import *; StockSam({s.size}, torch.device('{s.device}'), {s.dtype})")
        for name, s in peers.items()
    }
    ours = {}
    for name in arguments.trackers:
        config, *overrides = name.split()
        ours[name] = tracker = load_tracker(config, overrides)
        list(tracker.track(trial[0], prompts[clips[0].name]))
        if isinstance(tracker.detector, SamMatcher):
            time_graphs(tracker, tracker.detector)
        starts[name] = start_up(f"import lightning_vos; lightning_vos.load_tracker({config!r}, {overrides!r})")

    runs = defaultdict(list)
    for clip in clips:
        images = [clip.frame(index) for index in range(LAST + 1)]
        for name, stock in peers.items():
            if arguments.stock_masks and stock is stocks[0]:
                runs[name].append(write_masks(stock, clip, arguments.stock_masks))
            else:
                runs[name].append(stock.run(images, [prompt.box for prompt in prompts[clip.name]]))
        for name, tracker in ours.items():
            runs[name].append(run_ours(tracker, clip, prompts[clip.name]))

    steady = {name: [frame for run in each for frame in run[FIRST : LAST + 1]] for name, each in runs.items()}
    totals = {name: median(frame["total"] for frame in frames) for name, frames in steady.items()}
    print("| tracker | ms a frame | × stock | mean ms | start-up, s | first frame, s | mean ms by stage |")
    print("|---|---|---|---|---|---|---|")
    for name, frames in steady.items():
        stages = {key: 1000 * mean(f.get(key, 0) for f in frames) for key in frames[-1] if key != "total"}
        print(
            f"| {name} | {1000 * totals[name]:.1f} | {totals[next(iter(peers))] / totals[name]:.1f}",
            f"{1000 * mean(frame['total'] for frame in frames):.1f}",
            f"{starts[name]:.1f}",
            f"{median(run[0]['total'] for run in runs[name]):.2f}",
            ", ".join(f"{key} {value:.1f}" for key, value in stages.items() if value >= 0.05) + " |",
            sep=" | ",
        )


if __name__ == "__main__":
    main()

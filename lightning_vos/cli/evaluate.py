"""`evaluate`: a tracker on a benchmark."""

import os
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from lightning_vos.cli.benchmark import add_benchmark_flags, chosen_dataset, chosen_protocol, present
from lightning_vos.cli.flags import (
    add_wandb_flag,
)
from lightning_vos.cli.parsing import parse_with_tracker
from lightning_vos.errors import InputError
from lightning_vos.evaluation.evaluate import assist, evaluate
from lightning_vos.evaluation.stage_cache import StageCache
from lightning_vos.evaluation.submission import ARCHIVE
from lightning_vos.evaluation.team import Follower, Leader
from lightning_vos.parser import CommandParser
from lightning_vos.studies.dashboard import log_evaluation
from lightning_vos.tracking.config import build_tracker


def main(arguments: list[str]) -> None:
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # Or a lost connection prints a page of C++ frames.
    description = "Run a tracker on a benchmark and score it. The same command resumes."
    parser = CommandParser(prog="lightning-vos evaluate", description=description)
    add_benchmark_flags(parser)
    parser.add_argument("--seed", type=int, default=0, help="for stages that draw random numbers")
    add_wandb_flag(parser)
    parser.add_argument("--cache", action="store_true", help="keep and reuse detections and masks, as sweeps do")
    parser.add_argument("--devices", type=int, metavar="N", help="processes on each node; 1, or srun's or torchrun's")
    parser.add_argument("--num-nodes", type=int, metavar="N", help="machines, which all see the same --out")
    flags, config = parse_with_tracker(parser, arguments)
    if not 0 <= flags.seed < 2**32:
        raise InputError(f"--seed {flags.seed}: expected 0 to {2**32 - 1}")
    launched = "TORCHELASTIC_RUN_ID" in os.environ or os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1"
    if not launched and {flags.devices, flags.num_nodes} <= {None, 1}:
        _run(flags, config)
        return
    from lightning_vos.evaluation.cluster import find_cluster, joined  # Lightning takes seconds to import.

    cluster = find_cluster(flags.devices, flags.num_nodes)
    with joined(cluster) as member:
        _run(flags, cluster.on_own_device(config), member)


def _run(flags: Namespace, config: dict[str, Any], member: Leader | Follower | None = None) -> None:
    dataset, out = chosen_dataset(flags).with_frames(), Path(flags.out).expanduser()
    protocol = chosen_protocol(flags, dataset)

    def finish(report: dict[str, Any]) -> None:
        present(report, flags)
        log_evaluation(out, flags.wandb)

    with ExitStack() as stack:
        build = stack.enter_context(StageCache(flags.seed, revisits=False)).tracker if flags.cache else build_tracker
        make_tracker = partial(build, config)
        if isinstance(member, Follower):
            assist(dataset, protocol, make_tracker, config, out, flags.seed, member)
            return
        evaluate(dataset, protocol, make_tracker, config, out, flags.seed, then=finish, leader=member)
    if (out / ARCHIVE).exists():
        print(f"{out / ARCHIVE} has the results in the server's format")

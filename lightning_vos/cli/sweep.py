"""`sweep`: Optuna over a tracker's or a training config's settings."""

import sys
from argparse import Namespace
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_vos.cli.flags import (
    add_device_flag,
    add_wandb_flag,
    chosen_device,
    chosen_sequences,
)
from lightning_vos.cli.parsing import split_tracker_flags
from lightning_vos.configs import find_config
from lightning_vos.data.datasets import DATA_VARIABLE
from lightning_vos.errors import InputError, without_passwords
from lightning_vos.parser import CommandParser

if TYPE_CHECKING:
    from lightning_vos.studies.sweep.spec import SweepSpec
    from lightning_vos.studies.sweep.subject import Subject

_ONE_SET = ("dataset", "root", "split", "sequences", "protocol")


def _parser() -> CommandParser:
    parser = CommandParser(prog="lightning-vos sweep", description="Tune settings. The same command resumes.")
    parser.add_argument("sweep", type=str, help="a YAML file, or the name of one in sweeps/")
    parser.add_argument("--data", type=str, metavar="DIR", help=f"the folder of datasets (or ${DATA_VARIABLE})")
    parser.add_argument("--trials", type=int, metavar="N", help="in all, over every worker and resumption")
    parser.add_argument("--storage", type=str, metavar="URL", help="to share the study: postgresql://..., or a file")
    parser.add_argument("--tracker", type=str, help="start from this one; --tracker.SETTING=VALUE changes a setting")
    add_device_flag(parser)
    parser.add_argument("--dataset", type=str, metavar="NAME", help="tune on this alone, and not on the file's sets")
    for name in _ONE_SET[1:]:
        parser.add_argument(f"--{name}", type=str, help="of --dataset, as for `evaluate`")
    parser.add_argument("--no-held-out", action="store_true", help="leave out the file's `report:` sets")
    add_wandb_flag(parser)
    parser.add_argument("--out", type=str, required=True, metavar="DIR")
    return parser


def main(arguments: list[str]) -> None:
    own, overrides = split_tracker_flags(arguments)
    flags = _parser().parse_args(own)
    sys.argv[:] = map(without_passwords, sys.argv)  # Libraries log the command line.

    from lightning_vos.studies.spec_files import read_spec
    from lightning_vos.studies.sweep.run import sweep
    from lightning_vos.studies.sweep.spec import SweepSet, SweepSpec

    path, out = find_config(flags.sweep, "sweeps").resolve(), Path(flags.out).expanduser()
    spec, one_set = read_spec(path, SweepSpec), {name: flags[name] for name in _ONE_SET if flags[name] is not None}
    if spec.fit and (one_set or overrides or flags.tracker):
        raise InputError(f"{path}: sweeps `fit`, and so takes no --tracker or --dataset flags")
    if one_set:
        if "dataset" not in one_set:
            raise InputError(f"--{next(iter(one_set))}: needs --dataset")
        if "sequences" in one_set:
            one_set["sequences"] = chosen_sequences(flags)
        spec = replace(spec, tune=[SweepSet(**one_set)])
    spec = replace(spec, trials=spec.trials if flags.trials is None else flags.trials)
    spec = replace(spec, report=[]) if flags.no_held_out or one_set else spec
    subject = _fit(spec, flags, out) if spec.fit else _tracker(spec, flags, overrides, path.parent)
    _present(sweep(path.stem, spec, subject, out, flags.storage, flags.wandb), list(spec.objectives), out)


def _tracker(spec: "SweepSpec", flags: Namespace, overrides: list[str], home: Path) -> "Subject":
    from lightning_vos.evaluation.stage_cache import StageCache
    from lightning_vos.studies.sweep.space import as_flags
    from lightning_vos.studies.sweep.trackers import TrackerSubject
    from lightning_vos.tracking.config import on_device, override, resolve_tracker

    config = resolve_tracker(flags.tracker or str(spec.tracker))
    with chdir(home):
        config = override(config, as_flags(spec.set))
    config = on_device(override(config, overrides), chosen_device(flags))
    return TrackerSubject(config, spec, flags.data and Path(flags.data).expanduser(), home, StageCache())


def _fit(spec: "SweepSpec", flags: Namespace, out: Path) -> "Subject":
    from lightning_vos.studies.settings import fit_flags
    from lightning_vos.studies.sweep.fits import FitSubject
    from lightning_vos.studies.sweep.space import as_flags

    own = [f"--config={spec.fit}", *(f"--{flag}" for flag in as_flags(spec.set))]
    return FitSubject(own + fit_flags(flags.data, chosen_device(flags)), out / "fits")


def _present(summary: dict[str, Any], objectives: list[str], out: Path) -> None:
    print(", ".join(f"{count} {state}" for state, count in summary["states"].items()) + ".", *summary["notes"])
    print(f"The best is trial {summary['trial']}:")
    for name, value in summary["settings"].items():
        before, after = (f"{v:.4g}" if isinstance(v, float) else v for v in (summary["start"]["settings"][name], value))
        print(f"  {name}  {before} → {after}")
    held_out = summary["held_out"]
    pairs = {"tuned on": (summary["start"]["metrics"], summary["metrics"]), "held out": (*held_out.values(),)}
    for name in objectives:
        for part, both in pairs.items():
            if both and name in both[0]:
                print(f"{name}, {part}: {both[0][name]:.4f} → {both[1][name]:.4f}")
    print(f"written to {out}")

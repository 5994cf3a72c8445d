"""The flags and the printing that `evaluate` and `score` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from lightning_vos.cli.flags import (
    add_interval_flag,
    chosen_interval,
    chosen_sequences,
)
from lightning_vos.data.datasets import DATA_VARIABLE, LAYOUTS, Dataset, open_dataset
from lightning_vos.evaluation.protocols import PROTOCOLS, Protocol, protocol_for
from lightning_vos.evaluation.thinning import thinned


def add_benchmark_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dataset", required=True, metavar="NAME", help=" ".join(LAYOUTS))
    parser.add_argument("--root", metavar="DIR", help="the dataset's own folder; synthetic needs none")
    parser.add_argument("--data", metavar="DIR", help=f"without --root, the folder of datasets (or ${DATA_VARIABLE})")
    parser.add_argument("--split", metavar="S", help="by default the one that scores are reported on")
    parser.add_argument("--sequences", metavar="A,B", help="only these")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only frames 0, N, 2N... of a set of masks")
    parser.add_argument("--protocol", metavar="P", help=f"{', '.join(PROTOCOLS)}; by default the dataset's own")
    add_interval_flag(parser)
    parser.add_argument("--plots", action="store_true", help="also draw the benchmark's plots into plots/")
    parser.add_argument("--out", required=True, metavar="DIR")


def chosen_dataset(flags: Namespace) -> Dataset:
    dataset = open_dataset(flags.dataset, flags.root, flags.split, chosen_sequences(flags), flags.data)
    return thinned(dataset, flags.every)


def chosen_protocol(flags: Namespace, dataset: Dataset) -> Protocol:
    return protocol_for(dataset, flags.protocol, chosen_interval(flags))


def present(report: dict[str, Any], flags: Namespace) -> None:
    """Prints the scores, and draws the plots if they were asked for."""
    count, official = report["coverage"]["sequences"], report["coverage"]["official"]
    covered = f"{count} of {official} official sequences" if official else f"{count} sequence{'s' * (count != 1)}"
    title = f"{' '.join(filter(None, (report['dataset'], report['split'])))}, {report['protocol']}: {covered}"
    if flags.plots and report["metrics"]:
        from lightning_vos.evaluation.plots import draw_plots

        draw_plots(report, title, Path(flags.out).expanduser() / "plots")
    width = max(map(len, report["metrics"]), default=0)
    print(title, *(f"  {key:<{width}}  {value:.4f}" for key, value in report["metrics"].items()), sep="\n")
    for note in report["notes"]:
        print(note)

"""One column of a table against another, as in BoLTVOS's Figures 3 and 4."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lightning_vos.evaluation.plots import plot_file


class Point(NamedTuple):
    name: str
    x: float
    y: float
    published: bool


def draw_scatter(points: Sequence[Point], labels: tuple[str, str], title: str, log: bool, path: Path) -> None:
    with plot_file(path, title) as axes:
        for published, label, marker in ((False, "measured", "o"), (True, "published", "x")):
            if chosen := [point for point in points if point.published == published]:
                axes.scatter([each.x for each in chosen], [each.y for each in chosen], marker=marker, label=label)
        for point in points:
            axes.annotate(point.name, (point.x, point.y), (4, 3), textcoords="offset points", fontsize="xx-small")
        axes.set(xlabel=labels[0], ylabel=labels[1], xscale="log" if log else "linear")
        if log:
            axes.xaxis.set_major_formatter("{x:g}")  # The default is typeset as mathematics, which is switched off.
            axes.xaxis.set_minor_formatter("" if max(p.x for p in points) > 10 * min(p.x for p in points) else "{x:g}")
        axes.margins(0.12)
        axes.legend()

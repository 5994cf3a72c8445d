"""The benchmarks' usual plots, as PNG files."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lightning_vos.runs import atomic

_SENSITIVITY = 30  # VOT plots robustness as the chance of lasting this many frames.
_MOST_BARS = 60
_HEADLINES = {"success": ("AUC", "AO"), "eao": ("EAO",), "precision_recall": ("F_score",), "f_score": ("F_score",)}


def draw_plots(report: dict[str, Any], title: str, folder: Path) -> None:
    """Every curve of a `metrics.json`, its scores by sequence and by group, and under resets the A–R plot."""
    metrics = report["metrics"]
    for name, curve in report["curves"].items():
        with plot_file(folder / f"{name}.png", title) as axes:
            keys = [key for key in _HEADLINES.get(name, (name,)) if key in metrics]
            axes.plot(curve["x"], curve["y"], label=", ".join(f"{key} {metrics[key]:.3f}" for key in keys))
            axes.set(xlabel=curve["x_label"], ylabel=curve["y_label"], ylim=(0, 1.02), xlim=(0, None))
            if name == "eao":
                axes.axvspan(*report["eao_interval"], alpha=0.15, label="averaged lengths")
            axes.legend()
    if "R" in metrics:
        with plot_file(folder / "accuracy_robustness.png", title) as axes:
            for name, values in {"all frames": metrics, **report["groups"]}.items():
                robustness = math.exp(-_SENSITIVITY * values["R"] / 100)
                axes.plot(robustness, values.get("A", np.nan), "*" if values is metrics else "o", label=name)
            axes.set(xlabel=f"Robustness (S = {_SENSITIVITY})", ylabel="Accuracy", xlim=(0, 1.02), ylim=(0, 1.02))
            axes.legend(loc="lower left")
    for part in ("sequences", "groups"):
        _bars(report[part], folder / f"{part}.png", title)


def _bars(rows: dict[str, dict[str, float]], path: Path, title: str) -> None:
    """The lowest first, and of very many only the lowest."""
    keys = [key for key in ("J", "F", "A", "F_score", "AUC", "AO") if any(key in row for row in rows.values())]
    if not keys:
        return
    names = sorted(rows, key=lambda name: rows[name].get(keys[0], 0))[:_MOST_BARS]
    cut = f"\nthe lowest {len(names)} of {len(rows)}" if len(names) < len(rows) else ""
    with plot_file(path, title + cut, height=1.8 + 0.22 * len(names)) as axes:
        places, thickness = np.arange(len(names)), 0.8 / len(keys)
        for number, key in enumerate(keys):
            values = [rows[name].get(key, np.nan) for name in names]
            axes.barh(places + (number + 0.5) * thickness - 0.4, values, thickness, label=key)
        axes.set_yticks(places, names)
        axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


@contextmanager
def plot_file(path: Path, title: str, height: float = 4.8) -> Iterator[Axes]:
    """Axes to draw on, which are then saved. Text is never taken for mathematics."""
    with rc_context({"text.parse_math": False, "axes.axisbelow": True}):
        figure = Figure((6.4, height), dpi=150, layout="constrained")
        axes = figure.subplots()
        axes.set_title(title, fontsize="medium")
        axes.grid(alpha=0.3)
        yield axes
        with atomic.atomic_path(path) as partial:
            figure.savefig(partial)

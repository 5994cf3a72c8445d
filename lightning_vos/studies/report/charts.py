"""Plotly figures of runs, as plain JSON: building them through `graph_objects` takes longer than all the rest."""

import html
from collections.abc import Mapping
from typing import Any

from plotly.colors import qualitative

from lightning_vos.metrics.bootstrap import Difference
from lightning_vos.studies.report.blocks import Chart
from lightning_vos.studies.report.folders import Result
from lightning_vos.studies.report.scales import factor, main_metrics, printed

BLUE, ORANGE, GREY = "#1f6fb2", "#d9620f", "#a9b1ba"
_COLOURS = [BLUE, ORANGE, *qualitative.D3[2:]]
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_MOST_LABELS = 12
_CURVES = {
    "success": ("Success", ("AUC", "AO")),
    "precision": ("Precision", ("precision",)),
    "normalised_precision": ("Normalised precision", ("normalised_precision",)),
    "eao": ("Expected average overlap", ("EAO",)),
    "precision_recall": ("Precision and recall", ("F_score",)),
}


def plain(text: str) -> str:
    """Plotly reads tags and entities in any string, links included."""
    return html.escape(text, quote=False)


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def line(index: int, name: str, x: list[float], y: list[float]) -> dict[str, Any]:
    style = {"color": colour(index), "dash": _DASHES[index // len(_COLOURS) % len(_DASHES)], "width": 2}
    mode = "lines" if len(x) > 1 else "markers"
    return {"type": "scatter", "mode": mode, "name": plain(name), "x": x, "y": y, "line": style}


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": plain(title)}, "gridcolor": "#e8ebef", "zeroline": False, "automargin": True} | more


def named_rows(names: list[str]) -> dict[str, Any]:
    """An axis with a name at 0, 1, 2... from the top. Plotly would take a category such as 2018 for a number."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name) for name in names]}
    return axis("", range=[len(names) - 0.5, -0.5], ticklabelstandoff=8, **ticks)


def figure(data: list[dict[str, Any]], **layout: Any) -> dict[str, Any]:
    look = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2530"},
        "margin": {"l": 50, "r": 20, "t": 24, "b": 45},
        "height": 340,
        "hoverlabel": {"namelength": -1},
    }
    return {"data": data, "layout": look | layout}


def curves(results: list[Result]) -> list[Chart]:
    charts = []
    for name, (title, headlines) in _CURVES.items():
        traces = []
        for index, result in enumerate(results):
            if name in result.content["curves"]:
                curve, metric = result.content["curves"][name], next(filter(result.metrics.__contains__, headlines))
                label = f"{result.label} [{printed(metric, result.metrics[metric])}]"
                traces.append(line(index, label, curve["x"], curve["y"]))
        if traces:
            layout = {"xaxis": axis(curve["x_label"]), "yaxis": axis(curve["y_label"], range=[0, 1.02])}
            drawn, note = figure(traces, showlegend=True, **layout), f"{metric} in brackets."
            if name == "eao":
                low, high = results[0].content["eao_interval"]
                band = {"type": "rect", "x0": low, "x1": high, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
                drawn["layout"]["shapes"] = [band | {"fillcolor": GREY, "opacity": 0.2, "line": {"width": 0}}]
                note += " It is the mean over the shaded lengths."
            charts.append(Chart(title, drawn, note))
    return charts


def intervals(metric: str, reference: str, differences: Mapping[str, Difference]) -> Chart:
    scale, found = factor(metric), list(differences.values())
    ends = [each.interval or (each.value, each.value) for each in found]
    bars = {
        "array": [scale * (high - each.value) for each, (_, high) in zip(found, ends, strict=True)],
        "arrayminus": [scale * (each.value - low) for each, (low, _) in zip(found, ends, strict=True)],
        "color": BLUE,
    }
    marker = {"size": 9, "color": BLUE, "symbol": ["circle" if each.interval else "circle-open" for each in found]}
    trace: dict[str, Any] = {"type": "scatter", "mode": "markers", "marker": marker, "hoverinfo": "x"}
    trace |= {"x": [scale * each.value for each in found], "y": list(range(len(found))), "error_x": bars}
    xaxis = axis(f"{metric}, less that of {reference}", zeroline=True, zerolinecolor="#1c2530", rangemode="tozero")
    drawn = figure([trace], xaxis=xaxis, yaxis=named_rows(list(differences)), height=max(340, 80 + 20 * len(found)))
    return Chart(f"Paired differences in {metric}", drawn, "With 95% intervals over sequences. An open point has none.")


def speed(results: list[Result]) -> list[Chart]:
    timed = {index: each for index, each in enumerate(results) if each.milliseconds and each.metrics}
    if len(timed) < 2:
        return []
    metric = main_metrics(next(iter(timed.values())).metrics)[0]
    times = [each.milliseconds or 0 for each in timed.values()]
    trace = {
        "type": "scatter",
        "mode": "markers+text" if len(timed) <= _MOST_LABELS else "markers",
        "x": times,
        "y": [factor(metric) * each.metrics[metric] for each in timed.values()],
        "text": [plain(each.label) for each in timed.values()],
        "textposition": ["top left" if each > max(times) / 2 else "top right" for each in times],
        "cliponaxis": False,
        "marker": {"size": 11, "color": [colour(index) for index in timed]},
        "hoverinfo": "text+x+y",
    }
    devices = ", ".join(sorted({str(each.record.get("device")) for each in timed.values()}))
    drawn = figure([trace], xaxis=axis("Milliseconds a frame", rangemode="tozero"), yaxis=axis(metric))
    return [Chart("Speed against accuracy", drawn, f"Wall time on {devices}, with whatever else the machine ran.")]

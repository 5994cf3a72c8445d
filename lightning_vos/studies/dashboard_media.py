"""Configs, tables and overlays in W&B's own types."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import wandb

from lightning_vos.data.regions import Regions
from lightning_vos.errors import InputError
from lightning_vos.studies.report.folders import Result
from lightning_vos.studies.report.moments import Clip, open_clip, worst_sequences
from lightning_vos.studies.report.settings import as_text, flatten, settings_of
from lightning_vos.studies.report.sources import Sources
from lightning_vos.studies.report.trials import Study

_OVERLAYS = 4


def as_config(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Numbers and words only, so that each can be an axis. W&B keeps the dot for nesting, so names have slashes."""
    flat = (pair for name, value in settings.items() for pair in flatten(value, name))
    return {name.replace(".", "/"): value if isinstance(value, int | float) else as_text(value) for name, value in flat}


def evaluation_config(result: Result) -> dict[str, Any]:
    data = {key: result.content[key] for key in ("dataset", "split", "protocol", "every") if key in result.content}
    origin = {key: result.record.get(key) for key in ("device", "package_version", "git_commit")}
    return as_config(
        data | {"official_sequences": result.content["coverage"]["official"]} | settings_of(result) | origin
    )


def evaluation_media(result: Result) -> dict[str, Any]:
    """Overlays are left out if the data has moved."""
    media: dict[str, Any] = {}
    for part, column in (("sequences", "sequence"), ("groups", "group")):
        if rows := result.content.get(part):
            media[part] = _table([{column: name, **values} for name, values in rows.items()])
    for name, curve in result.content["curves"].items():
        points = [list(point) for point in zip(curve["x"], curve["y"], strict=True)]
        table = wandb.Table(columns=["x", "y"], data=points)
        media[f"curves/{name}"] = wandb.plot.line(table, "x", "y", title=f"{curve['y_label']} by {curve['x_label']}")
    return media | ({"worst_sequences": overlays} if (overlays := list(_overlays(result))) else {})


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> wandb.Table:
    names: list[Any] = [
        name if header.count(name) == 1 else f"{name} ({place + 1})" for place, name in enumerate(header)
    ]
    return wandb.Table(columns=names, data=[list(row) for row in rows])


def trials_table(study: Study) -> wandb.Table:
    rows = [
        {key: trial.get(key) for key in ("number", "state", "seconds", "misses")}
        | {"role": ", ".join(study.roles(trial))}
        | as_config(trial["settings"])
        | trial["metrics"]
        for trial in study.trials
    ]
    return _table(rows)


def _table(rows: list[dict[str, Any]]) -> wandb.Table:
    """A column must have one type, so one with both words and numbers is all words."""
    names: list[Any] = list(dict.fromkeys(name for row in rows for name in row))
    columns = []
    for name in names:
        values = [row.get(name) for row in rows]
        kinds = {float if type(value) is int else type(value) for value in values if value is not None}
        columns.append([None if value is None else as_text(value) for value in values] if len(kinds) > 1 else values)
    return wandb.Table(columns=names, data=[list(row) for row in zip(*columns, strict=True)])


def _overlays(result: Result) -> Iterator[wandb.Image]:
    sources = Sources()
    for name in worst_sequences([result])[1][:_OVERLAYS]:
        with suppress(InputError, OSError):
            yield _overlay(open_clip(result, name, sources))


def _overlay(clip: Clip) -> wandb.Image:
    """Layers that W&B's viewer can switch on and off."""
    frame = clip.worst_frame()
    image, masks, boxes = clip.sequence.frame(frame), {}, {}
    names = {0: "background"} | {key: f"object {key}" for key in clip.sequence.starts}
    for layer, shape in (("prediction", clip.prediction(frame)), ("truth", clip.truth(frame))):
        if isinstance(shape, Regions):
            places = [
                dict(zip(("minX", "minY", "maxX", "maxY"), box, strict=True))
                for box in shape.boxes[shape.present].tolist()
            ]
            key = int(layer == "truth")
            found = [{"position": place, "domain": "pixel", "class_id": key} for place in places]
            boxes[layer] = {"box_data": found, "class_labels": {0: "prediction", 1: "truth"}}
        else:
            masks[layer] = {"mask_data": shape, "class_labels": names}
    caption = f"{clip.sequence.name}, frame {frame * clip.result.every}"
    return wandb.Image(image, caption=caption, masks=masks or None, boxes=boxes or None, file_type="jpg")

"""The worst sequences, drawn."""

import cv2
import numpy as np

from lightning_vos.data.regions import Regions
from lightning_vos.errors import InputError
from lightning_vos.geometry.masks import Image, Labels
from lightning_vos.studies.report.blocks import Strip
from lightning_vos.studies.report.folders import Result
from lightning_vos.studies.report.moments import MASKS_READ, Clip, open_clip, worst_sequences
from lightning_vos.studies.report.scales import printed, sign
from lightning_vos.studies.report.sources import Sources
from lightning_vos.tracking.overlay import COLOURS, tint

_SEQUENCES, _RUNS = 4, 4
_LONGEST_SIDE = 560
_WHITE, _GREY = (255, 255, 255), 60


def worst_strips(results: list[Result], sources: Sources) -> list[Strip]:
    """Of many runs, each strip has the first, the best on that sequence, and the worst ones."""
    metric, names = worst_sequences(results)
    strips = []
    for name in names[:_SEQUENCES]:
        scores = {each: each.sequences[name].get(metric, 0) for each in results if name in each.sequences}
        ranked = sorted(scores, key=lambda each: sign(metric) * scores[each])
        chosen = list(dict.fromkeys([next(iter(scores)), ranked[-1], *ranked]))[:_RUNS]
        captions = {
            each: f"{each.label}: {metric} {printed(metric, scores[each])}" for each in scores if each in chosen
        }
        try:
            strips.append(_strip(open_clip(ranked[0], name, sources), captions))
        except (InputError, OSError) as error:
            strips.append(Strip(name, f"{'; '.join(captions.values())}. No picture: {error}", []))
    return strips


def _strip(worst: Clip, captions: dict[Result, str]) -> Strip:
    sequence, frame = worst.sequence, worst.worst_frame()
    if sequence.has_frames:
        image = sequence.frame(frame)
    elif worst.has_masks:
        image = np.full((*sequence.labels(frame).shape, 3), _GREY, np.uint8)
    else:
        raise InputError("the dataset has only annotations of it")
    truth = worst.truth(frame)
    pictures = [
        (caption, _draw(image, truth, open_clip(result, sequence.name, worst.sources).prediction(frame)))
        for result, caption in captions.items()
    ]
    among = f" of up to {MASKS_READ} spread over the sequence" if worst.has_masks else " with a box"
    return Strip(
        sequence.name, f"Frame {frame * worst.result.every}, the worst{among} for {worst.result.label}.", pictures
    )


def _draw(image: Image, truth: Labels | Regions, prediction: Labels | Regions) -> bytes:
    """The run's mask or box in colour, and the truth as a white line."""
    scale = _LONGEST_SIDE / max(image.shape[:2])
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    canvas = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    for shape, colour in ((prediction, COLOURS[1].tolist()), (truth, _WHITE)):
        if isinstance(shape, Regions):
            corners = (shape.corners[shape.present] * scale).clip(-1e4, 1e4).round().astype(np.int32)
            cv2.polylines(canvas, list(corners), True, colour, 2, cv2.LINE_AA)
            continue
        labels = np.asarray(cv2.resize(shape, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
        if shape is prediction:
            tint(canvas, labels, 0.5, 1)
        else:
            canvas[cv2.dilate(labels, np.ones((3, 3), np.uint8)) != labels] = colour
    return cv2.imencode(".jpg", canvas[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

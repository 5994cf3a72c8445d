"""Stages that need no network, and scenes for them. `tests/colour_tracker.yaml` is a tracker made of them."""

import cv2
import numpy as np

from lightning_vos.geometry import boxes, crops
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.records import Detection

RED, BLUE = (250, 0, 0), (0, 0, 250)


def square(x, y=40, side=20):
    return [x, y, x + side, y + side]


def scene(*things):
    image = np.zeros((120, 400, 3), np.uint8)
    for (left, top, right, bottom), colour in things:
        image[top:bottom, left:right] = colour
    return image


def found(results, object_id=1):
    return [r.objects[object_id].box.tolist() if r.objects[object_id].present else None for r in results]


class ColourDetector:
    """Finds each blob whose colour is within `tolerance` of the colour at the centre of the first box."""

    def __init__(self, tolerance: int = 40, device: str = "auto"):
        self.tolerance = tolerance
        self.device = device

    def start(self, frame, templates):
        started = []
        for template in templates:
            x, y = boxes.centre(template.box).astype(int)
            colour = frame.image[y, x].astype(int)
            blob = max(self._blobs(frame, colour, template.box), key=lambda found: found.score)
            started.append((colour, blob))
        return started

    def propose(self, frame, states, regions):
        return [self._blobs(frame, colour, region) for colour, region in zip(states, regions, strict=True)]

    def commit(self, frame, states, choices):
        pass

    def _blobs(self, frame, colour, region):
        region = boxes.clip(crops.snap(region), frame.size)
        alike = np.abs(frame.image[crops.window(region)] - colour).max(axis=2) <= self.tolerance
        _, blobs, stats, _ = cv2.connectedComponentsWithStats(alike.astype(np.uint8))
        found = []
        for index in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:3] + 1:
            patch = MaskPatch(np.where(blobs == index, np.float32(1), np.float32(-1)), region)
            pixels = float(stats[index, cv2.CC_STAT_AREA])
            found.append(Detection(patch.box, pixels / (pixels + 10), patch))
        return found

"""Mistrust of what is found after a break in an object's track.

After a cut or an absence, a wrong thing often scores 0.6 to 0.8, and once it is remembered it confirms itself. The
object itself nearly always scores more within a few frames.
"""

from dataclasses import dataclass

from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box
from lightning_vos.tracking.records import Choice

# A track breaks where the object is absent, or where its score and its IoU with its last box are both below this.
_BREAK = 0.5
_POWER = 3


@dataclass
class Probation:
    """One object's state. It ends by itself, as some objects never score well.

    Attributes:
        length: it lasts for this many frames after the latest break.
        box: the latest chosen one.
        left: frames to go. Zero while the track is trusted.
    """

    length: int
    box: Box
    left: int = 0

    def judge(self, score: float) -> float:
        return score**_POWER if self.left else score

    def follow(self, choice: Choice) -> None:
        found = choice.detection
        jumped = not self.left and max(found.score, float(boxes.iou(found.box, self.box))) < _BREAK
        self.left, self.box = self.length if jumped or not choice.present else max(self.left - 1, 0), found.box

    def end(self) -> None:
        self.left = 0

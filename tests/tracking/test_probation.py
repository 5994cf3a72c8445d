import numpy as np
import pytest

from lightning_vos.tracking.probation import Probation
from lightning_vos.tracking.records import Choice, Detection

HERE, THERE = np.array([0.0, 0, 20, 20]), np.array([15.0, 0, 35, 20])


@pytest.mark.parametrize(
    ("length", "track", "mistrusted"),
    [
        (2, [(HERE, 0.3), (THERE, 0.9), (THERE, 0.3)], [0, 0, 0]),
        (2, [(THERE, 0.4), (HERE, 0.4), (THERE, 0.4)], [1, 1, 0]),
        (2, [(HERE, 0), (HERE, 0), (HERE, 0), (HERE, 0.4), (HERE, 0.4)], [1, 1, 1, 1, 0]),
        (0, [(HERE, 0), (THERE, 0.4)], [0, 0]),
    ],
    ids=["unsure or fast", "unsure and elsewhere", "absent", "turned off"],
)
def test_scores_are_cubed_for_some_frames_after_a_break(length, track, mistrusted):
    probation, judged = Probation(length, HERE), []
    for box, score in track:
        probation.follow(Choice(Detection(box, score), score, score > 0))
        judged.append(probation.judge(0.5))
    assert judged == [0.125 if each else 0.5 for each in mistrusted]

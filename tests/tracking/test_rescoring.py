import math
import pickle
from itertools import pairwise

import numpy as np
import pytest

from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.tracking.best_score import BestScore
from lightning_vos.tracking.records import Detection, Frame, Prediction
from lightning_vos.tracking.rescoring import TrackletRescorer

FRAME = Frame(0, np.zeros((300, 400, 3), np.uint8))
DIAGONAL = 500
FIRST = np.array([100.0, 100, 160, 140])
EXPECTED = Prediction(FIRST, np.zeros(2))


def at(x, y=120, score=0.9, sides=(60, 40)):
    return Detection(boxes.around((x, y), sides), score)


def run(rescorer, video):
    """Each frame's choice, and the state after it."""
    state = rescorer.start(FRAME, Detection(FIRST, 1.0))
    for found in video:
        (choice,) = rescorer.choose(FRAME, [state], [found], [EXPECTED])
        rescorer.commit(FRAME, [state], [found])
        yield choice, state


def random_video(rng, frames, things=3):
    """Things that wander, jump, change shape and go undetected."""
    places = np.vstack([boxes.centre(FIRST), rng.uniform(50, 250, (things - 1, 2))])
    for _ in range(frames):
        places = np.clip(places + rng.normal(0, rng.choice([1, 4, 30], (things, 1)), (things, 2)), 0, 300)
        found = [at(x, y, rng.random(), rng.normal((60, 40), 2)) for x, y in places]
        yield [found[i] for i in rng.permutation(things) if rng.random() < 0.7]


def random_weights(rng, literal_sum):
    limits = {"w_ff": 1.5, "alpha_ff": 1.5, "w_bnd": 2, "w_iou": 2, "w_loc": 8, "alpha_bnd": 1.5}
    weights = {name: rng.uniform(0, limit) for name, limit in limits.items()}
    return weights | {
        "tracklet_iou": rng.uniform(0.4, 0.9),
        "literal_sum": literal_sum,
        "min_score": 0,
        "min_share": 0,
        "off_track": 0.5,
    }


def make_tracklets(video, threshold):
    """Lists of (time, detection), as the paper words it."""
    tracklets = [[(0, Detection(FIRST, 1.0))]]
    for time, found in enumerate(video, start=1):
        pairs = [(float(boxes.iou(t[-1][1].box, d.box)), t, d) for t in tracklets for d in found]
        free = list(found)
        for overlap, tracklet, detection in sorted(pairs, key=lambda pair: -pair[0]):
            if overlap > threshold and tracklet[-1][0] == time - 1 and detection in free:
                tracklet.append((time, detection))
                free.remove(detection)
        tracklets += [[(time, detection)] for detection in free]
    return tracklets


def hypotheses(chain, tracklets):
    yield chain
    for tracklet in tracklets:
        if tracklet[0][0] > chain[-1][-1][0]:
            yield from hypotheses([*chain, tracklet], tracklets)


def equation_3(chain, w):
    def aspect(box):
        return (box[2] - box[0]) / (box[3] - box[1])

    total = 0.0
    for detection in (detection for tracklet in chain for time, detection in tracklet if time):
        ratio = aspect(FIRST) / aspect(detection.box)
        total += detection.score + w["w_ff"] * (min(ratio, 1 / ratio) - w["alpha_ff"])
    for earlier, later in pairwise(chain):
        end, start = earlier[-1][1].box, later[0][1].box
        distance = math.dist(boxes.centre(end), boxes.centre(start)) / DIAGONAL
        summand = w["w_iou"] * boxes.iou(end, start) - w["w_loc"] * distance - w["alpha_bnd"]
        total += w["w_bnd"] * summand * (len(earlier) if w["literal_sum"] else 1)
    return total


@pytest.mark.parametrize("literal_sum", [False, True])
def test_every_frames_choice_and_score_equal_brute_force_over_all_hypotheses(literal_sum):
    on_track = off_track = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        weights, video = random_weights(rng, literal_sum), list(random_video(rng, 6))
        for time, (choice, state) in enumerate(run(TrackletRescorer(**weights), video), start=1):
            tracklets = make_tracklets(video[:time], weights["tracklet_iou"])
            best = max(hypotheses(tracklets[:1], tracklets), key=lambda chain: equation_3(chain, weights))
            assert state.tracklets.best.total == pytest.approx(equation_3(best, weights))
            if best[-1][-1][0] == time:
                on_track += 1
                assert choice.detection is best[-1][-1][1] and choice.confidence == choice.detection.score
            else:
                off_track += 1
                assert choice.confidence == choice.detection.score / 2
    assert on_track > 30 and off_track > 30


@pytest.mark.parametrize("literal_sum", [False, True])
def test_pruning_changes_no_hypothesis_score(literal_sum):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rescorer = TrackletRescorer(**random_weights(rng, literal_sum), max_finished=10_000)
        whole = rescorer.start(FRAME, Detection(FIRST, 1.0)).tracklets
        video = list(random_video(rng, 200))
        for found, (_, state) in zip(video, run(rescorer, video), strict=True):
            sides = np.array([boxes.extent(detection.box) for detection in found]).reshape(-1, 2)
            ratios = sides[:, 0] / sides[:, 1] / 1.5
            gains = rescorer.w_ff * (np.minimum(ratios, 1 / ratios) - rescorer.alpha_ff) + [d.score for d in found]
            whole = rescorer.programme.advance(whole, [each.last for each in state.tracklets.running], gains)
            totals = [[each.total for each in tracklets.running] for tracklets in (state.tracklets, whole)]
            np.testing.assert_allclose(*totals, atol=1e-9)
        assert len(state.tracklets.finished) < len(whole.finished)


@pytest.mark.parametrize("weights", [{}, {"w_ff": 1, "alpha_ff": 1.9, "alpha_bnd": 0, "w_loc": 0, "max_finished": 5}])
def test_the_state_does_not_grow_with_the_video(weights):
    video = random_video(np.random.default_rng(0), 3000)
    assert max(len(state.tracklets.finished) for _, state in run(TrackletRescorer(**weights), video)) < 250


def test_a_lookalike_that_scores_higher_is_not_believed():
    video = [[at(330, score=0.99), at(130 + 2 * time, score=0.8)] for time in range(30)]
    assert [choice.detection for choice, _ in run(TrackletRescorer(), video)] == [found[1] for found in video]
    assert [choice.detection for choice, _ in run(BestScore(), video)] == [found[0] for found in video]


def test_the_object_is_found_again_after_a_gap_with_a_new_tracklet():
    video = [[at(130)]] * 3 + [[]] * 5 + [[at(300)]] * 10
    choices = [
        choice for choice, _ in run(TrackletRescorer(w_ff=0, w_iou=0, w_loc=5, alpha_bnd=1, off_track=0.5), video)
    ]
    assert [choice.present for choice in choices] == [True] * 3 + [False] * 5 + [True] * 10
    # The junction costs 5 × 170 / 500 + 1 = 2.7: more than two detections of 0.9 bring, and less than four.
    assert [choices[i].confidence for i in (8, 9, 11)] == [0.45, 0.45, 0.9]


def test_off_the_best_hypothesis_nearness_counts_beside_the_score():
    video = [[at(130)], [at(350, score=0.6), at(180, score=0.4)]]
    *_, (choice, _) = run(TrackletRescorer(w_loc=10, alpha_bnd=5, off_track=0.5), video)
    assert choice.detection is video[1][1] and choice.confidence == 0.2


@pytest.mark.parametrize(("min_share", "chosen"), [(0.0, 0), (0.3, 1)])
def test_a_far_weaker_detection_does_not_hold_the_track(min_share, chosen):
    found = [at(130, score=0.2), at(150, score=0.9)]
    ((choice, _),) = run(TrackletRescorer(min_share=min_share, alpha_ff=0.8), [found])
    assert choice.detection is found[chosen]


def test_choosing_changes_no_state_and_the_committed_candidates_are_what_counts():
    rescorer, video = TrackletRescorer(), list(random_video(np.random.default_rng(1), 40))
    state = rescorer.start(FRAME, Detection(FIRST, 1.0))
    for found, (expected, _) in zip(video, run(TrackletRescorer(), video), strict=True):
        before = pickle.dumps(state)
        (choice,) = rescorer.choose(FRAME, [state], [found], [EXPECTED])
        rescorer.choose(FRAME, [state], [[at(20, score=1.0)]], [EXPECTED])
        assert pickle.dumps(state) == before
        assert (choice.confidence, choice.present) == (expected.confidence, expected.present)
        rescorer.commit(FRAME, [state], [found])


def test_boxes_without_area_and_scores_that_are_no_number_do_no_harm():
    video = [[at(130, sides=(0, 0), score=0.3), at(130, score=math.nan), at(131)]] * 3
    assert all(choice.detection is video[0][2] for choice, _ in run(TrackletRescorer(), video))


@pytest.mark.parametrize("setting", [{"w_loc": -1}, {"alpha_bnd": math.nan}, {"tracklet_iou": 70}, {"max_finished": 0}])
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(InputError, match=f"rescorer.{next(iter(setting))}"):
        TrackletRescorer(**setting)

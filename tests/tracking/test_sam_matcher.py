from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from lightning_vos import Prompt, load_tracker
from lightning_vos.data.datasets import open_dataset
from lightning_vos.geometry import boxes, masks
from lightning_vos.metrics.masks import region_similarity
from lightning_vos.tracking.memory_bank import Memory, MemoryBank
from lightning_vos.tracking.records import Choice, Frame, Template

PLAIN = ["detector.backend=torch", "detector.precision=float32"]


@pytest.fixture(scope="module")
def tracker():
    return load_tracker("fast", ["detector.size=224", "detector.prompt_size=224"])


def scene(step):
    """Two textured ellipses that move across a textured ground, and their ids."""
    noise = cv2.resize(np.random.default_rng(0).integers(0, 50, (30, 40, 3), dtype=np.uint8), (321, 241))
    labels = np.zeros((241, 321), np.uint8)
    cv2.ellipse(labels, (60 + 9 * step, 70), (36, 24), 20 + 4 * step, 0, 360, 1, -1)
    cv2.ellipse(labels, (250 - 7 * step, 170), (22, 34), 0, 0, 360, 2, -1)
    return noise + np.uint8([[60, 90, 70], [200, 60, 30], [190, 190, 40]])[labels], labels


def test_objects_given_by_box_and_by_mask_are_followed(tracker):
    images, truth = zip(*map(scene, range(6)), strict=True)
    prompts = [Prompt(1, masks.box_of(truth[0] == 1)), Prompt(2, mask=truth[1] == 2, frame=1)]
    for result, labels in zip(tracker.track(images, prompts), truth, strict=True):
        assert min(region_similarity(result.labels == key, labels == key) for key in result.objects) > 0.9
    assert list(result.objects) == [1, 2]


def test_proposing_gives_several_candidates_and_changes_nothing(tracker):
    (image, labels), detector = scene(0), tracker.detector
    started = detector.start(Frame(0, image), [Template(key, masks.box_of(labels == key)) for key in (1, 2)])
    states, frame, whole = [state for state, _ in started], Frame(1, scene(1)[0]), boxes.whole((321, 241))
    together = detector.propose(frame, states, [whole, whole])
    for state, expected in zip(states, together, strict=True):
        (alone,) = detector.propose(frame, [state], [whole])
        assert len(alone) > 1
        assert [d.score for d in alone] == pytest.approx([d.score for d in expected], abs=0.01)


def test_another_thing_in_the_objects_place_is_doubted_for_its_looks(tracker, monkeypatch):
    (image, labels), other = scene(0), scene(0)[0]
    other[labels == 1] = np.random.default_rng(1).integers((0, 0, 150), (60, 60, 255), (np.sum(labels == 1), 3))
    images, prompts = [image, other, image], [Prompt(1, masks.box_of(labels == 1))]
    _, changed, back = (result.objects[1] for result in tracker.track(images, prompts))
    monkeypatch.setattr(tracker.detector, "verify", False)
    _, unchecked, _ = (result.objects[1] for result in tracker.track(images, prompts))
    assert changed.confidence < 0.6 < 0.8 < min(unchecked.confidence, back.confidence)
    assert boxes.iou(back.box, prompts[0].box) > 0.9


@pytest.mark.parametrize("box", [[0, 0, 321, 241], [100, 100, 102, 101], [310, -20, 400, 30]])
def test_an_awkward_box_still_gives_a_mask_there(tracker, box):
    first, second = tracker.track([scene(0)[0]] * 2, [Prompt(1, box)])
    assert boxes.iou(masks.box_of(first.labels == 1), boxes.clip(np.array(box, float), (321, 241))) > 0.3
    assert np.isfinite(second.objects[1].box).all()


def test_the_bank_keeps_the_prompted_frame_the_latest_and_spaced_earlier_ones():
    def memory(frame):
        return Memory((torch.tensor(frame),), torch.tensor(frame), None)

    bank = MemoryBank(memory(0), recent=3, spacing=4)
    for frame in range(1, 23):
        bank.add(memory(frame))
    pointers, _, *frames = bank.matcher_inputs()
    assert [int(frame) for frame in frames] == [0, 22, 20, 16]
    assert pointers.tolist() == [0, *range(22, 7, -1)]


@pytest.mark.parametrize(
    ("scores", "remembered"),
    [([0.9, 0.7, 0.4, 0.2, 0.4], [1, 2, 3, 5]), ([0.05, 0.4, 0.5, 0.7, 0.4], [4, 5])],
    ids=["every frame that is believed", "only a good one after an absence"],
)
def test_what_is_remembered(tracker, scores, remembered):
    (image, labels), detector, added = scene(0), tracker.detector, []
    ((known, first),) = detector.start(Frame(0, image), [Template(1, masks.box_of(labels == 1))])
    ((found, *_),) = detector.propose(Frame(1, image), [known], [first.box])
    for index, score in enumerate(scores, start=1):
        before = known.bank.added
        detector.commit(Frame(index, image), [known], [Choice(replace(found, score=score), score, score > 0.1)])
        added += [index] * (known.bank.added - before)
    assert added == remembered


def test_sure_frames_are_glanced_at_and_not_remembered_until_a_glance_leaves_doubt(tracker, monkeypatch):
    calls, sam = [], tracker.detector.sam
    for name in ("encoder", "trimmed_encoder", "memorizer"):
        graph = getattr(sam, name)
        monkeypatch.setattr(sam, name, lambda *inputs, g=graph, n=name: (calls.append(n[0]), g(*inputs))[1])
    (image, labels), seen = scene(0), []
    tracker.reset()
    tracker.step(image, [Prompt(1, masks.box_of(labels == 1))])
    for each in [image] * 4 + [np.zeros_like(image)]:
        calls.clear()
        tracker.step(each)
        seen.append("".join(calls))
    assert seen[:4] == ["em", "t", "t", "em"]
    assert seen[4].startswith("te")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fast", "balanced", "accurate"])
def test_the_tuned_path_follows_a_real_object_as_the_plain_path_does(sample_data, name):
    (clip,) = open_dataset("davis2016", sample_data / "DAVIS2016", sequences=["libby"]).sequences
    images, prompts = [clip.frame(index) for index in range(6)], [Prompt(1, masks.box_of(clip.labels(0) > 0))]
    tuned, plain = ([r.labels > 0 for r in load_tracker(name, path).track(images, prompts)] for path in ([], PLAIN))
    for index in range(6):
        truth = clip.labels(index) > 0
        assert region_similarity(tuned[index], plain[index]) > 0.94  # int8 moves an outline by a pixel or so.
        assert region_similarity(tuned[index], truth) > max(0.8, region_similarity(plain[index], truth) - 0.03)

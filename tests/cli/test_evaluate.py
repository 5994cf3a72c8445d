import json
import shutil
import zipfile

import numpy as np
import pytest

from lightning_vos.data.datasets import open_dataset
from lightning_vos.evaluation.protocols import protocol_for
from lightning_vos.evaluation.scoring import score_tracker
from lightning_vos.runs import source
from lightning_vos.tracking.config import load_tracker
from tests import tiny_benchmarks as tiny
from tests.fakes import ColourDetector
from tests.tiny_benchmarks import drifting, evaluate, refusal, score


@pytest.fixture
def templates(monkeypatch):
    """All that the detector has been started with."""
    given, start = [], ColourDetector.start
    monkeypatch.setattr(ColourDetector, "start", lambda self, frame, new: given.extend(new) or start(self, frame, new))
    return given


@pytest.fixture
def davis(tmp_path):
    return tiny.write_davis(tmp_path / "DAVIS", {"a": [drifting(4)], "b": [drifting(4), drifting(4, y=40)]})


def lines(path):
    return path.read_text().splitlines()


def test_davis_is_tracked_from_the_first_box_alone_and_score_agrees(davis, tmp_path, templates, capsys):
    report = evaluate("davis2017", davis, tmp_path / "out", "--plots")
    assert [(each.box.tolist(), each.mask) for each in templates[1:]] == [
        ([8, 8, 24, 20], None),
        ([8, 40, 24, 52], None),
    ]
    assert [report["metrics"][key] for key in ("J&F", "J_box", "J_recall", "F_decay")] == [1, 1, 1, 0]
    assert "2 of 30 official sequences" in capsys.readouterr().out
    assert len(list((tmp_path / "out/results/b").glob("*.png"))) == 4
    assert (tmp_path / "out/plots/sequences.png").is_file()
    assert score("davis2017", davis, tmp_path / "out/results", tmp_path / "again") == report
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["frames"], record["seed"], record["device"]) == (8, 0, "cpu")
    assert record["seconds"]["detector"] > 0


def test_the_mask_is_given_when_the_tracker_asks_and_a_box_set_says_that_it_has_none(
    davis, tmp_path, templates, capsys
):
    evaluate("davis2017", davis, tmp_path / "out", "--sequences", "a", "--tracker.prompt=mask")
    assert templates[0].mask.sum() == 16 * 12
    otb = tiny.write_otb(tmp_path / "OTB", "Deer", drifting(3))
    assert "add --tracker.prompt=box" in refusal(
        capsys, evaluate, "otb2015", otb, tmp_path / "o", "--tracker.prompt=mask"
    )
    assert evaluate("otb2015", otb, tmp_path / "o")["metrics"]["precision"] == 1


def test_a_stopped_run_keeps_finished_sequences_and_resumes_with_the_rest(davis, tmp_path, templates, capsys):
    frame, out = davis / "JPEGImages/480p/b/00002.jpg", tmp_path / "out"
    good = frame.read_bytes()
    frame.write_bytes(good[:40])
    assert "b/00002.jpg" in refusal(capsys, evaluate, "davis2017", davis, out)
    assert [path.name for path in (out / "results").iterdir()] == ["a"]
    frame.write_bytes(good)
    templates.clear()
    assert evaluate("davis2017", davis, out, "--device", "cpu")["metrics"]["J"] == 1
    assert [each.object_id for each in templates] == [1, 2]
    assert json.loads((out / "run.json").read_text())["frames"] == 8


def test_another_config_or_other_weights_are_refused_and_change_no_result(davis, tmp_path, capsys, monkeypatch):
    out = tmp_path / "out"
    report = evaluate("davis2017", davis, out)
    assert "tolerance was 40" in refusal(capsys, evaluate, "davis2017", davis, out, "--tracker.detector.tolerance=9")
    assert "sequences was None" in refusal(capsys, evaluate, "davis2017", davis, out, "--sequences", "a")
    monkeypatch.setattr(ColourDetector, "provenance", lambda _: {"weights": "retrained"}, raising=False)
    for _ in range(2):
        assert "other weights" in refusal(capsys, evaluate, "davis2017", davis, out)
    assert json.loads((out / "metrics.json").read_text()) == report


def test_a_run_is_not_resumed_with_an_edited_stage(davis, tmp_path, capsys, monkeypatch):
    code = "from lightning_vos.tracking.best_score import BestScore\nclass Mine(BestScore): ...\n"
    (tmp_path / "changing_stage.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    arguments = "davis2017", davis, tmp_path / "out", "--tracker.rescorer=changing_stage.Mine"
    evaluate(*arguments)
    (tmp_path / "changing_stage.py").write_text(f"{code}Mine.patience = 3\n")
    source.source_hash.cache_clear()  # As in a new process.
    source._read.cache_clear()
    assert "code.changing_stage was" in refusal(capsys, evaluate, *arguments)


def test_a_sequence_without_frames_is_left_out_and_one_with_too_few_refused(davis, tmp_path, capsys):
    shutil.rmtree(davis / "JPEGImages/480p/a")
    assert evaluate("davis2017", davis, tmp_path / "out")["coverage"] == {"sequences": 1, "official": 30}
    (davis / "JPEGImages/480p/b/00001.jpg").unlink()
    assert "has 3 frames, and the annotations are for 4" in refusal(
        capsys, evaluate, "davis2017", davis, tmp_path / "o"
    )


def test_youtube_vos_adds_late_objects_and_zips_the_frames_that_the_server_wants(tmp_path, capsys):
    late = drifting(11, y=40)
    late[:3] = np.nan
    root = tiny.write_youtube(tmp_path / "YT", "train", "t", [drifting(11), late], ["cat", "dog"])
    tiny.write_youtube(root, "valid", "v", [drifting(11), late], ["cat", "yak"], withheld=True)
    assert evaluate("youtubevos", root, tmp_path / "valid")["metrics"] == {}
    with zipfile.ZipFile(tmp_path / "valid/submission.zip") as archive:
        assert archive.namelist() == [f"Annotations/v/{number:05d}.png" for number in (0, 5, 10)]
        archive.extractall(tmp_path / "unzipped")
    assert "on a benchmark's server" in refusal(
        capsys, score, "youtubevos", root, tmp_path / "unzipped", tmp_path / "s"
    )
    tiny.write_youtube(root, "valid", "v", [drifting(11), late], ["cat", "yak"])
    metrics = score("youtubevos", root, tmp_path / "unzipped", tmp_path / "s")["metrics"]
    assert [metrics[key] for key in ("J_seen", "J_unseen", "J&F")] == [1, 1, 1]
    assert "not every frame" in refusal(capsys, evaluate, "youtubevos", root, tmp_path / "o", "--protocol", "long-term")


def test_a_failure_is_followed_by_a_start_five_frames_later(tmp_path, capsys):
    shown = drifting(14)
    shown[3, 1] = 45
    root, out = tiny.write_vot(tmp_path / "VOT", {"a": drifting(14)}, {"a": shown}), tmp_path / "out"
    assert evaluate("vot2018", root, out, "--plots")["metrics"]["failures"] == 1
    written = lines(out / "results/baseline/a/a_001.txt")
    assert "".join(line if len(line) == 1 else "b" for line in written) == "1bb200001bbbbb"
    assert written[1] == "9.0000,8.0000,16.0000,12.0000"
    assert {"eao.png", "accuracy_robustness.png"} <= {path.name for path in (out / "plots").iterdir()}
    one_pass = evaluate("vot2018", root, tmp_path / "one", "--protocol", "one-pass")
    assert one_pass["metrics"]["AO"] == pytest.approx(12 / 13)
    assert "--protocol one-pass" in refusal(capsys, score, "vot2018", root, tmp_path / "one/results", tmp_path / "s")


def test_the_tracker_is_given_vots_polygon_and_an_undefined_eao_loses_no_work(tmp_path, templates, capsys):
    root, out = tiny.write_vot(tmp_path / "VOT", {"a": drifting(6)}), tmp_path / "out"
    tiny.write_rows(root / "a/groundtruth.txt", [[16, 4, 28, 14, 16, 24, 4, 14]] * 6)
    assert "--eao-interval" in refusal(capsys, evaluate, "vot2016", root, out, "--tracker.box_rule=optimised")
    assert evaluate("vot2016", root, out, "--tracker.box_rule=optimised", "--eao-interval=2,6")["eao_interval"] == [
        2,
        6,
    ]
    assert [each.corners.tolist() for each in templates] == [[[16, 4], [28, 14], [16, 24], [4, 14]]]
    assert lines(out / "results/baseline/a/a_001.txt")[1].count(",") == 7


def test_an_absent_target_is_no_failure_and_long_term_results_have_confidences(tmp_path):
    truth = drifting(10)
    truth[4:7] = np.nan
    root = tiny.write_vot(tmp_path / "LT", {"a": truth})
    metrics = evaluate("ltb35", root, tmp_path / "out")["metrics"]
    assert (metrics["Pr"], metrics["Re"]) == pytest.approx((1, 6 / 7))  # The start has no box.
    confidence = lines(tmp_path / "out/results/longterm/a/a_001_confidence.value")
    assert (len(confidence), confidence[0]) == (10, "")
    metrics = evaluate("ltb35", root, tmp_path / "resets", "--protocol", "resets")["metrics"]
    assert (metrics["failures"], metrics["EAO"]) == (0, 1)


def test_otb_and_lasot_results_are_counted_from_one(tmp_path):
    otb, lasot = (
        tiny.write_otb(tmp_path / "O", "Deer", drifting(3)),
        tiny.write_lasot(tmp_path / "L", "cat-1", drifting(3)),
    )
    for name, root, file in (("otb2015", otb, "Deer.txt"), ("lasot", lasot, "cat-1.txt")):
        assert evaluate(name, root, tmp_path / name)["metrics"]["AUC"] == pytest.approx(20 / 21)
        assert np.loadtxt(tmp_path / name / "results" / file, delimiter=",")[:2].tolist() == [
            [9, 9, 16, 12],
            [10, 9, 16, 12],
        ]


def test_got10k_is_scored_on_val_and_zipped_for_test(tmp_path):
    root = tiny.write_got10k(tmp_path / "GOT", "val", {"v": drifting(4)})
    tiny.write_got10k(root, "test", {"t": drifting(4)})
    assert evaluate("got10k", root, tmp_path / "val")["metrics"]["AO"] == 1
    evaluate("got10k", root, tmp_path / "resets", "--protocol", "resets")
    assert not (tmp_path / "resets/submission.zip").exists()
    assert evaluate("got10k", root, tmp_path / "test", "--split", "test")["metrics"] == {}
    with zipfile.ZipFile(tmp_path / "test/submission.zip") as archive:
        assert archive.namelist() == ["t/t_001.txt", "t/t_time.txt"]
        assert np.array_equal(np.loadtxt(archive.open("t/t_001.txt"), delimiter=","), drifting(4))


def test_a_users_folder_is_scored_by_its_boxes(tmp_path):
    tiny.write_frames(tmp_path / "my clips/café", drifting(3), name="frame{}.png")
    tiny.write_rows(tmp_path / "my clips/café/groundtruth.txt", drifting(3))
    report = evaluate("folder", tmp_path / "my clips", tmp_path / "out")
    assert report["sequences"]["café"]["AUC"] == pytest.approx(20 / 21)


def test_each_object_of_a_mask_set_is_a_run_of_its_own_under_resets(davis, tmp_path):
    report = evaluate("davis2017", davis, tmp_path / "out", "--protocol", "resets")
    assert (list(report["sequences"]), report["metrics"]["EAO"]) == (["a", "b.1", "b.2"], 1)


@pytest.mark.parametrize("protocol", ["one-pass", "resets"])
def test_synthetic_needs_no_files_and_scores_the_same_in_memory(tmp_path, protocol):
    flags = ["--split", "shake-test", "--sequences", "shake-test-00", "--protocol", protocol]
    report = evaluate("synthetic", None, tmp_path, *flags, "--tracker.search=lightning_vos.tracking.search.FixedRegion")
    dataset = open_dataset("synthetic", split="shake-test", sequences=["shake-test-00"])
    tracker = load_tracker(tiny.TRACKER, ["search=lightning_vos.tracking.search.FixedRegion"])
    assert score_tracker(protocol_for(dataset, protocol), tracker).metrics == pytest.approx(report["metrics"], abs=1e-5)
    assert report["coverage"] == {"sequences": 1, "official": 30}


def test_every_third_frame_is_seen_and_scored_by_its_own_name_and_davis_still_skips_its_last(tmp_path, capsys):
    root, out = tiny.write_davis(tmp_path / "D", {"ends_on": [drifting(7)], "runs_on": [drifting(8)]}), tmp_path / "out"
    for name in ("ends_on", "runs_on"):
        for index in (1, 2, 4, 5, 6):
            tiny.save_image(root / f"JPEGImages/480p/{name}/{index:05d}.jpg", np.zeros((64, 96, 3), np.uint8))
    report = evaluate("davis2017", root, out, "--every", "3")
    assert sorted(path.stem for path in (out / "results/runs_on").glob("*.png")) == ["00000", "00003", "00006"]
    assert [each["J"] for each in report["sequences"].values()] == [1, 0.5]
    assert (report["every"], "Only frames 0, 3, 6... count" in capsys.readouterr().out) == (3, True)
    assert "every was 3" in refusal(capsys, evaluate, "davis2017", root, out)
    evaluate("davis2017", root, tmp_path / "all")
    assert score("davis2017", root, tmp_path / "all/results", tmp_path / "s", "--every", "3") == report


def test_every_is_refused_for_boxes_and_where_it_skips_an_objects_start(tmp_path, capsys):
    late = drifting(11, y=40)
    late[:3] = np.nan
    youtube = tiny.write_youtube(tmp_path / "YT", "valid", "v", [drifting(11), late], ["cat", "dog"])
    assert "skips frame 5 of v" in refusal(capsys, evaluate, "youtubevos", youtube, tmp_path / "o", "--every", "2")
    otb = tiny.write_otb(tmp_path / "OTB", "Deer", drifting(3))
    assert "true masks" in refusal(capsys, evaluate, "otb2015", otb, tmp_path / "o", "--every", "2")
    assert "1 or more" in refusal(capsys, evaluate, "otb2015", otb, tmp_path / "o", "--every", "0")


def test_a_sequence_without_frames_is_named_as_left_out(davis, tmp_path, capsys):
    shutil.rmtree(davis / "JPEGImages/480p/b")
    report = evaluate("davis2017", davis, tmp_path / "out")
    assert (list(report["sequences"]), report["notes"]) == (["a"], ["Left out, as no frames were found: b."])
    assert report["notes"][0] in capsys.readouterr().out

import csv
import json
import shutil

import numpy as np
import pytest
import yaml

from lightning_vos.cli.main import main
from lightning_vos.configs import find_config
from lightning_vos.networks.checkpoint import find_weights
from lightning_vos.studies.tables.fit_job import Fit
from lightning_vos.studies.tables.options import Options
from lightning_vos.tracking.tracker import Tracker
from tests import tiny_benchmarks as tiny
from tests.fakes import ColourDetector
from tests.tiny_benchmarks import drifting, refusal

COLOUR = {"name": "colour", "tracker": "colour.yaml"}
BLIND = {
    "name": "blind",
    "tracker": "colour.yaml",
    "settings": ["rescorer=lightning_vos.tracking.best_score.BestScore"],
}
BLIND["settings"].append("rescorer.threshold=1")
DAVIS, VOT = {"dataset": "davis2017"}, {"dataset": "vot2018", "eao_interval": [2, 4]}


class Stuck(ColourDetector):
    """Finds nothing, so the box stays where it began."""

    def propose(self, frame, states, regions):
        return [[] for _ in states]


STUCK = {"name": "stuck", "tracker": "colour.yaml", "settings": ["detector=tests.studies.test_reproduce.Stuck"]}


class Desk:
    """A folder with two tiny datasets, a tracker and a table's file."""

    def __init__(self, folder):
        self.folder, self.out, self.starts = folder, folder / "out", 0
        tiny.write_davis(folder / "data/davis2017", {"a": [drifting(4)], "b": [drifting(5)]})
        tiny.write_vot(folder / "data/vot2018", {"slow": drifting(6), "quick": drifting(24)[::3]})
        shutil.copy(tiny.TRACKER, folder / "colour.yaml")
        self.describe()

    def describe(self, **keys):
        table = {"title": "T", "sets": [DAVIS], "columns": [{"metric": "J"}], "rows": [COLOUR, BLIND]}
        (self.folder / "table.yaml").write_text(yaml.safe_dump(table | keys))

    def run(self, *flags):
        """The lines of `table.csv` without its header and notes."""
        self.starts = 0
        places = self.folder / "table.yaml", "--data", self.folder / "data", "--out", self.out
        main(["reproduce", *map(str, (*places, "--wandb", "disabled", *flags))])
        if "--dry-run" in flags:
            return None
        with (self.out / "table.csv").open(encoding="utf-8", newline="") as file:
            return [line[:-1] for line in csv.reader(file) if line[0]][1:]

    @property
    def markdown(self):
        return (self.out / "table.md").read_text(encoding="utf-8")

    @property
    def cells(self):
        return json.loads((self.out / "figures.json").read_text())["cells"]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(tmp_path / "cache"))
    desk, start = Desk(tmp_path), ColourDetector.start

    def counting(*arguments):
        desk.starts += 1
        return start(*arguments)

    monkeypatch.setattr(ColourDetector, "start", counting)
    return desk


def test_measured_and_published_figures_stand_side_by_side_and_a_subset_is_marked(desk):
    rows = [COLOUR | {"published": "71.0 >1"}, BLIND | {"timed": False}, {"name": "=1+1", "published": "- 0.5"}]
    desk.describe(rows=rows, source="a paper", columns=[{"metric": "J"}, {"metric": "seconds"}], scatter=True)
    lines = desk.run()
    assert [line[:4] for line in lines] == [
        ["colour", "measured", "2 of 30", "100.0"],
        ["colour", "published", "all", "71.0"],
        ["blind", "measured", "2 of 30", "0.0"],
        ["'=1+1", "published", "all", "–"],
    ]
    assert desk.cells[1]["values"][0] > 0 and lines[2][-1] == "–"
    assert desk.markdown.startswith("**T (partial)**") and "quoted from a paper" in desk.markdown
    assert all((desk.out / name).stat().st_size for name in ("table.tex", "index.html", "figure.png"))
    results = desk.out / "runs" / desk.cells[0]["runs"][0] / "results"
    assert tiny.score("davis2017", desk.folder / "data/davis2017", results, desk.folder / "s")["metrics"]["J"] == 1
    assert (desk.run(), desk.starts) == (lines, 0)


def test_a_dry_run_counts_the_frames_left_and_writes_nothing(desk, capsys):
    desk.run("--dry-run")
    assert "2 of 2 jobs to do, with 18 frames" in capsys.readouterr().out
    assert (desk.starts, desk.out.exists()) == (0, False)


def test_rows_can_be_run_one_at_a_time_and_the_table_says_what_is_left(desk):
    assert [line[-1] for line in desk.run("--rows", "blind")] == ["not run", "0.0"]
    assert "without --rows" in desk.markdown
    assert ([line[-1] for line in desk.run("--rows", "colour")], desk.starts) == (["100.0", "0.0"], 2)


def test_an_interrupted_row_resumes_by_sequence(desk, monkeypatch, capsys):
    reset = Tracker.reset

    def interrupting(tracker):
        if desk.starts == 1:
            raise KeyboardInterrupt
        reset(tracker)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Tracker, "reset", interrupting)
        desk.run()
    capsys.readouterr()
    assert ([line[-1] for line in desk.run()], desk.starts) == (["100.0", "0.0"], 3)
    assert "with 14 frames" in capsys.readouterr().out


def test_equal_rows_run_once_also_across_tables_until_the_data_changes(desk):
    desk.describe(rows=[COLOUR, COLOUR | {"name": "again"}])
    runs = "--runs", desk.folder / "shared"
    desk.run(*runs)
    assert desk.starts == 2
    desk.out = desk.folder / "other"
    desk.describe(rows=[COLOUR], columns=[{"metric": "F"}])
    assert (desk.run(*runs)[0][-1], desk.starts) == ("100.0", 0)
    tiny.write_frames(desk.folder / "data/davis2017/JPEGImages/480p/a", drifting(3, y=40), name="{:05d}.jpg")
    assert desk.run(*runs)[0][-1] == "50.0"


def test_a_row_that_replays_another_trackers_results_is_run_again_when_they_change(desk):
    saved = ["segmenter=null", "detector.results=theirs", "detector.layout=otb"]
    tiny.write_otb(desk.folder / "data/otb2015", "a", drifting(4))
    row = {"name": "theirs", "tracker": "saved-boxes", "settings": saved}
    desk.describe(sets=[{"dataset": "otb2015"}], columns=[{"metric": "precision"}], rows=[row])
    for y, precision in ((8, "100.0"), (48, "25.0")):  # The first frame is given.
        tiny.write_rows(desk.folder / "theirs/a.txt", drifting(4, y=y) + np.array([1, 1, 0, 0]))
        assert desk.run()[0][-1] == precision


def test_damaged_scores_are_made_again_and_damaged_forecasts_are_named(desk, capsys):
    columns = [{"metric": "position_error"}, {"metric": "position_error", "fed": "true-boxes"}]
    desk.describe(sets=[VOT], columns=columns, rows=[COLOUR, COLOUR | {"name": "again"}], baseline="colour")
    lines = desk.run()
    for path in desk.out.glob("runs/*/metrics.json"):
        path.write_text("{")
    assert (desk.run(), desk.starts) == (lines, 0)
    for pattern in ("*/forecasts/slow.npy", "*/forecasts.npz"):
        (path,) = (desk.out / "runs").glob(pattern)
        path.write_bytes(path.read_bytes()[:-40])
        shutil.rmtree(refusal(capsys, desk.run).partition("damaged; remove ")[2].partition(",")[0])
    assert desk.run() == lines


def test_a_row_replays_the_boxes_of_another_which_is_run_for_it(desk):
    replay = {"name": "replay", "tracker": "saved-boxes", "settings": ["segmenter=null"], "boxes_of": "colour"}
    desk.describe(rows=[COLOUR, replay], columns=[{"metric": "J_box"}, {"metric": "J"}, {"metric": "seconds"}])
    assert [line[-3:-1] for line in desk.run("--rows", "replay")] == [["100.0", "100.0"], ["100.0", "0.0"]]
    assert desk.cells[5]["values"] > desk.cells[2]["values"]


def test_differences_are_paired_on_each_set_and_have_an_interval_given_enough_sequences(desk):
    speeds = [1, 1, 2, 3, 3]
    tiny.write_vot(desk.folder / "data/vot2018", {f"s{n}": drifting(5 * v)[::v] for n, v in enumerate(speeds)})
    columns = [{"set": "davis2017", "metric": "J"}, *({"set": "vot2018", "metric": m} for m in ("EAO", "speed_error"))]
    desk.describe(sets=[DAVIS, VOT], columns=columns, rows=[COLOUR, STUCK], baseline="colour")
    assert desk.run()[2][1::3] == ["minus colour", "-100.0"]
    # The stuck box has this overlap with one that moves by v pixels a frame.
    eao = [np.mean([np.mean([(16 - v * t) / (16 + v * t) for t in range(1, n)]) for n in (2, 3, 4)]) for v in speeds]
    low, high = desk.cells[4]["interval"]
    assert desk.cells[4]["difference"] == pytest.approx(np.mean(eao) - 1)
    assert eao[-1] - 1e-9 <= low + 1 < np.mean(eao) < high + 1 <= eao[0] + 1e-9
    assert desk.cells[5]["interval"] == [0, 0]  # Both rows' errors vary by sequence, and alike.


def test_another_interval_for_eao_tracks_nothing_again(desk):
    desk.describe(sets=[VOT], columns=[{"metric": "EAO"}], rows=[STUCK])
    desk.run()
    assert (desk.run("--eao-interval", "2,2")[0][-1], desk.starts) == (f"{(15 / 17 + 13 / 19) / 2:.3f}", 0)
    assert "lengths 2 to 2" in desk.markdown


def test_a_priors_error_comes_from_its_trackers_run_or_from_true_boxes(desk):
    columns = [{"metric": "position_error"}, {"metric": "position_error_pooled", "fed": "true-boxes"}, {"metric": "R"}]
    desk.describe(sets=[VOT], columns=columns, rows=[COLOUR])
    assert (desk.run()[0][-3:], desk.starts) == (["2.000", f"{(5 * 1 + 7 * 3) / 12:.3f}", "0.000"], 2)


def test_priors_are_fed_without_frames_and_new_weights_under_an_old_name_are_run_again(desk):
    for name in ("slow", "quick"):
        shutil.rmtree(desk.folder / "data/vot2018" / name / "color")
    weights = desk.folder / "mine.safetensors"
    shutil.copy(find_weights("motion_prior"), weights)
    learned = {
        "name": "learned",
        "tracker": "pts-learned",
        "settings": ["camera=null", "motion.weights=mine.safetensors"],
    }
    rows = [COLOUR, learned, *(learned | {"name": each, "kalman": each} for each in ("network", "boxes"))]
    desk.describe(sets=[VOT], columns=[{"metric": "position_error_pooled", "fed": "true-boxes"}], rows=rows)
    desk.run()
    static, learned, network, tuned = (cell["values"][0] for cell in desk.cells)
    assert tuned <= network < static and learned < static
    before = [cell["runs"] for cell in desk.cells]
    weights.write_bytes(weights.read_bytes()[:-2] + b"\0\0")
    desk.run()
    assert [cell["runs"] == runs for cell, runs in zip(desk.cells, before, strict=True)][:2] == [True, False]


def test_a_missing_set_is_named_with_how_to_get_it_and_the_others_are_run(desk, capsys):
    otb, auc = {"dataset": "otb2015"}, {"set": "otb2015", "metric": "AUC"}
    desk.describe(sets=[otb], columns=[auc])
    assert "data download otb2015" in refusal(capsys, desk.run)
    desk.describe(sets=[DAVIS, otb], columns=[{"set": "davis2017", "metric": "J"}, auc], rows=[COLOUR])
    assert desk.run("--sequences", "b") == [["colour", "measured", "1 of 30", "100.0", "no data"]]
    assert "data download otb2015" in desk.markdown


def test_generated_clips_stand_in_under_the_missing_sets_own_protocol(desk):
    true = {"name": "true", "tracker": "gt-boxes", "settings": ["segmenter=null"]}
    desk.describe(sets=[{"dataset": "otb2015"}], columns=[{"metric": "AUC"}], rows=[true])
    assert desk.run("--stand-in", "--first", "1") == [["true", "measured", "1 synthetic", f"{100 * 20 / 21:.1f}"]]


def test_a_change_reaches_the_rows_that_have_the_setting_is_marked_and_needs_another_folder(desk, capsys):
    lines = desk.run("--set", "rescorer.threshold=0")
    assert [(line[1], line[-1]) for line in lines] == [("measured", "100.0"), ("measured (1)", "100.0")]
    assert "(1) Changed by the command: rescorer.threshold=0" in desk.markdown.replace("\\", "")
    assert "holds a different run" in refusal(capsys, desk.run)


def test_a_withheld_set_gives_the_archive_to_send(desk):
    tiny.write_youtube(desk.folder / "data/youtubevos", "valid", "a", [drifting(6)], ["box"], withheld=True)
    desk.describe(sets=[{"dataset": "youtubevos"}], rows=[COLOUR])
    assert desk.run()[0][-1] == "–"
    assert "submission.zip to the benchmark's server" in desk.markdown


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        ({"columns": [{"metric": "EAO"}]}, [], "metric EAO: davis2017 under one-pass does not give it"),
        ({"columns": [{"metric": "J", "set": "x"}]}, [], "set x: choose from davis2017"),
        ({"rows": [COLOUR, COLOUR]}, [], "two rows are named colour"),
        ({"rows": [COLOUR, BLIND | {"settings": ["detector.tolerence=1"]}]}, [], "row blind"),
        (
            {"rows": [COLOUR, {"name": "x", "tracker": "pts", "settings": ["detector.weights=gone"]}]},
            [],
            "gone: no such",
        ),
        ({"rows": [COLOUR | {"published": "1 2"}]}, [], "expected 1 figures"),
        ({"rows": [COLOUR | {"boxes_of": "blind"}, BLIND]}, [], "an earlier row"),
        ({"rows": [COLOUR, BLIND | {"boxes_of": "colour"}]}, [], "results"),
        ({"baseline": "nobody"}, [], "baseline nobody"),
        ({}, ["--rows", "color"], "--rows color: choose from colour; blind"),
        ({}, ["--sequences", "a,c"], "--sequences c"),
        ({}, ["--set", "search.margin=1"], "no row of this table has"),
        ({}, ["--root", "davis2017=nowhere"], "nowhere: no such folder"),
        ({}, ["--device", "gpu"], "--device gpu: expected auto, cpu"),
        ({}, ["--eao-interval", "3"], "--eao-interval 3: expected two whole numbers"),
        ({}, ["--root", "somewhere"], "name the dataset"),
    ],
)
def test_a_mistake_is_refused_before_any_work(desk, capsys, keys, flags, message):
    desk.describe(**keys)
    assert message in refusal(capsys, desk.run, *flags)
    assert (desk.starts, desk.out.exists()) == (0, False)


def test_a_set_may_keep_every_second_frame_and_the_table_says_so(desk):
    desk.describe(sets=[DAVIS | {"every": 2}], rows=[COLOUR])
    assert desk.run("--sequences", "b,")[0][-1] == "100.0"
    assert sorted(path.stem for path in desk.out.glob("runs/*/results/b/*.png")) == ["00000", "00002", "00004"]
    assert "one frame in 2" in desk.markdown and "Frame 2, the worst" in (desk.out / "index.html").read_text("utf-8")


def test_a_row_trains_on_the_commands_device_which_does_not_rename_its_folder(tmp_path):
    def job(device):
        return Fit("row", Options(tmp_path, device=device), (), ["--config", "motion_prior_smoke"], 0)

    second_gpu, cpu = job("cuda:1"), job("cpu")
    assert [second_gpu.config["trainer"][key] for key in ("accelerator", "devices")] == ["cuda", [1]]
    assert (cpu.config["trainer"]["accelerator"], cpu.folder) == ("cpu", second_gpu.folder)


@pytest.mark.slow
def test_a_row_trains_once_for_each_seed_and_shows_the_spread(desk, capsys):
    recipe = yaml.safe_load(find_config("motion_prior_smoke", "experiments/fit").read_text())
    train, val = ([{"dataset": "vot2018", "sequences": [name]}] for name in ("quick", "slow"))
    recipe["data"]["init_args"] = {"train": train, "val": val, "val_samples": 4, "strides": [1]}
    (desk.folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    small = ["model.tuning_samples=4", "trainer.val_check_interval=4"]
    train = {"config": "recipe.yaml", "into": "motion.weights", "seeds": [1, 2], "settings": small}
    row = {"name": "learned", "tracker": "pts-learned", "settings": ["camera=null"], "train": train}
    column = {"metric": "position_error", "fed": "true-boxes"}
    desk.describe(sets=[VOT], columns=[column], rows=[COLOUR, row], baseline="colour")
    lines = desk.run("--set", "fit.trainer.max_steps=4")
    first, second = desk.cells[1]["values"]
    assert first != second
    assert lines[1][-1] == f"{(first + second) / 2:.3f} ± {abs(first - second) / 2**0.5:.3f}"
    assert desk.cells[1]["difference"] == pytest.approx((first + second) / 2 - 2)
    capsys.readouterr()
    assert desk.run("--set", "fit.trainer.max_steps=4") == lines
    assert "0 of 5 jobs" in capsys.readouterr().out

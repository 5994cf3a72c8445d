import re

import pytest

from lightning_vos.configs import PACKAGED
from lightning_vos.studies.tables.options import Options
from lightning_vos.studies.tables.plan import Plan
from lightning_vos.studies.tables.reproduce import describe_work
from lightning_vos.studies.tables.spec import FOLDER, load_table

NAMES = sorted(path.stem for path in (PACKAGED / FOLDER).glob("*.yaml"))


@pytest.fixture
def paper(sample_pack):
    return lambda name: (sample_pack.parents[1] / "papers" / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_every_row_of_a_shipped_table_resolves_to_jobs(name, tmp_path, monkeypatch):
    monkeypatch.delenv("LIGHTNING_VOS_DATA", raising=False)
    plan = Plan(name, Options(tmp_path, stand_in=True, first=1))
    columns = [[c for c in plan.spec.columns if not row.sets or c.set in row.sets] for row in plan.rows.values()]
    assert len(plan.cells) == sum(map(len, columns)) - sum(not row.timed for row in plan.rows.values())
    assert re.match(r"([1-9]\d*) of \1 jobs", describe_work(plan)[-1])
    assert not any(tmp_path.iterdir())


def published(name):
    return [row for row in load_table(name)[0].rows if row.figures]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_boltvos_figures_are_the_papers_row_by_row(number, paper):
    before = paper("boltvos").partition(f"\n\nTable {number}. Quantitative")[0]
    lines = [line.split("\t") for line in before.rpartition("\n\n")[2].splitlines()[1:]]
    plain = str.maketrans({"†": "*", "—": "–", "[": None, "]": None, " ": None})
    rows = published(f"boltvos_table{number}")
    assert [row.figures for row in rows] == [[cell.translate(plain) for cell in line[3:]] for line in lines]
    assert [row.name.replace("BoLTVOS", "Ours")[:3].lower() for row in rows] == [line[0][:3].lower() for line in lines]


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 6])
def test_pts_figures_are_the_papers_row_by_row(number, paper):
    grid = paper("pts").partition(f"\n\nTable {number}: ")[0].rpartition("\n\n")[2]
    lines = [re.findall(r"\| (\d+\.\d+|-) ", line) for line in grid.splitlines()]
    lines = [[figure.replace("-", "–") for figure in line] for line in lines if line]
    if number == 4:
        lines = [list(column) for column in zip(*lines, strict=True)]
    elif number in (1, 2, 5):  # The paper has a line for each dataset and tracker.
        lines = [lines[0] + lines[2], lines[1] + lines[3]]
    step = 2 if number == 1 else 1  # Every other column is of ours alone.
    assert [row.figures[::step] for row in published(f"pts_table{number}")] == lines

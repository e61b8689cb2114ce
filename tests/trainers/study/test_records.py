"""`--results` and `--redo`: a study's numbers apart from its folders."""

import csv
import shutil

import pytest

from trainers.runs.files import locked
from trainers.study.design import Figure
from trainers.study.figures import draw
from trainers.study.running import run_study

STUDY = """
title = "T"
runs = 2
env = "Pendulum-v1"
[settings]
population = 5
generations = 3
validation_episodes = 2
scaling = "none"
env_args = { max_episode_steps = 5 }
[[condition]]
name = "-cold, and odd"
[[condition]]
name = "warm"
init = "-cold, and odd"
[[evaluation]]
name = "gravity"
grid = { g = [5.0, 10.5] }
episodes = 2
[[claim]]
text = "Weak gravity is no worse."
check = "between"
measure = "gravity"
where = { g = 5.0 }
minus_where = { g = 10.5 }
low = 0
[[figure]]
title = "Curves"
kind = "curves"
[[figure]]
title = "Networks"
kind = "networks"
"""


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """One run of each condition, on another machine."""
    home = tmp_path_factory.mktemp("begun")
    (home / "s.toml").write_text(STUDY)
    run_study(str(home / "s.toml"), home / "out", runs=1, workers=1, results=home / "results")
    return home


@pytest.fixture
def study(begun, tmp_path):
    shutil.copytree(begun / "results", tmp_path / "results")
    (path := tmp_path / "s.toml").write_text(STUDY)
    return lambda out="out", **flags: run_study(
        str(path), tmp_path / out, workers=1, **{"results": tmp_path / "results"} | flags
    )


def test_a_study_carries_on_from_its_tables_alone(study, begun, tmp_path):
    carried, whole = study(), study("whole", results=None)
    assert len(list((tmp_path / "out" / "runs").iterdir())) == 2
    assert "2 runs are recorded numbers alone" in carried.run_notices[-1]
    heat_maps = Figure(title="", kind="heat_maps", conditions=("warm",))
    titles = [draw(each, heat_maps).axes[0].get_title() for each in (carried, whole)]
    assert titles == ["warm: 1 of its 2 runs", "warm"]
    assert rows(tmp_path / "out" / "claims.csv") == rows(tmp_path / "whole" / "claims.csv")
    for ours, theirs in zip(carried.runs["warm"], whole.runs["warm"], strict=True):
        assert ours.best_returns == pytest.approx(theirs.best_returns, rel=1e-9)
        assert (ours.champion_return, ours.connections) == (
            theirs.champion_return,
            theirs.connections,
        )
    for name in ("runs.csv", "evaluations.csv", "curves.csv"):
        before, now = rows(begun / "results" / name), rows(tmp_path / "results" / name)
        assert [row for row in now if row["run"] == "0"] == before
        assert len(now) == 2 * len(before)
    first = rows(tmp_path / "results" / "runs.csv")[0]
    assert (first["condition"], first["seed"]) == ("'-cold, and odd", "0")
    assert "numba==" in first["versions"]
    assert first["processor"]


def test_a_run_that_is_redone_is_compared_and_changes_no_record(study, tmp_path, capsys):
    with locked(tmp_path / "results"):  # it only reads them, so a study may be running
        study(redo=("warm", 0))
    assert "Of its 7 recorded numbers, 0 differ." in capsys.readouterr().out
    path = tmp_path / "results" / "runs.csv"
    true = rows(path)[1]["champion_return"]
    path.write_text(edited := "-1.5".join(path.read_text().rsplit(true, 1)))
    study(redo=("warm", 0))
    assert "1 differ.\n  champion_return" in capsys.readouterr().out
    assert path.read_text() == edited
    assert study(runs=1).runs["warm"][0].champion_return == -1.5


def test_tables_that_a_spreadsheet_has_sorted_and_saved_read_the_same(study, tmp_path):
    before = study(runs=1).tables()
    for path in (tmp_path / "results").glob("*.csv"):
        head, *lines = path.read_text().splitlines()
        path.write_text("\r\n".join([head, *lines[::-1]]), "utf-8-sig")
    assert study(runs=1).tables() == before


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("s.toml", "population = 5", "population = 6", "from other settings"),
        ("s.toml", "[5.0, 10.5]", "[5.0, 10.5, 12]", "from other settings"),
        ("results/evaluations.csv", "10.5", "11.5", "are damaged"),
        ("results/curves.csv", "warm,", "other,", "are damaged"),
        ("results/runs.csv", "task", "job", "is no record"),
        ("results/runs.csv", "warm,", "warm,,", "the wrong length"),
    ],
)
def test_what_it_refuses(study, tmp_path, name, old, new, cause):
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        study()


@pytest.mark.parametrize(("redo", "cause"), [(("wram", 0), "'warm'"), (("warm", 2), "0 to 1")])
def test_redo_names_what_there_is(study, redo, cause):
    with pytest.raises(ValueError, match=cause):
        study(redo=redo)

"""MAP-Elites: its archive, its measures, and the elites that a run leaves."""

import json
import sys

import numpy as np
import pytest
import toys
from run_files import SMALL, TRACK1, contents

from trainers import Problem, Settings, TrainerWarning, load_champion, score, train
from trainers.optimisers.mapelites import MapElites

CALM = {"seconds": 15, "noise": 0, "reward": "dense"}  # so that an episode repeats
RUN = SMALL | {"trainer": "mapelites", "env_args": CALM}


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def told(optimiser, returns, measures):
    optimiser.ask()
    columns = optimiser.tell(np.array(returns, float), np.float32(measures).reshape(4, -1))
    optimiser.problem.generation += 1
    return columns


def optimiser(**options):
    return MapElites(Problem(2, 1, Settings(population=4)), **options)


def test_a_cell_keeps_its_best_and_the_score_counts_from_the_offset():
    elites = optimiser(cells=[4], ranges=[(0, 4)])
    first = told(elites, [-2, 1, 3, 5], [0.5, 1.5, 1.6, 3.5])
    assert first == {"elites": 3, "coverage": 0.75, "qd_score": 0 + 5 + 7}
    with pytest.warns(TrainerWarning, match="outside `ranges`"):
        second = told(elites, [-9, 2, 4, 6], [2.5, 1.5, 0.1, 99])
    assert second == {"elites": 4, "coverage": 1, "qd_score": 6 + 5 + 0 + 8}


def test_without_ranges_the_grid_widens_and_merged_cells_keep_their_best():
    elites = optimiser(cells=[4])
    told(elites, [1, 2, 3, 4], [0, 1.5, 2.5, 4])
    assert told(elites, [0, 0, 0, 0], [7, 7, 7, 7])["elites"] == 4
    assert json.loads(elites.results()["elites-grid.json"])["ranges"] == [[0, 8]]
    assert sorted(elites.state()["elites"]["objective"]) == [0, 2, 3, 4]


def test_measures_that_never_differ_fill_one_cell():
    assert told(optimiser(), [1, 2, 3, 4], np.zeros((4, 2)))["elites"] == 1


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"behaviour": toys.final_place},
        {"variants": [{"cars": 1}, {"cars": 2}], "init": "driving"},
    ],
    ids=["by default", "a function", "variants"],
)
def test_it_resumes_exactly_on_other_cores(tmp_path, changes):
    train(TRACK1, out=tmp_path / "whole", workers=2, **RUN | changes)
    for generations in (1, 3, 6, 6):
        settings = RUN | changes | {"generations": generations}
        train(TRACK1, out=tmp_path / "parts", resume=True, workers=1, **settings)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    assert table(tmp_path / "whole/history.csv")["elites"][-1] > 5


def test_each_elite_plays_as_its_row_says(tmp_path):
    measures = {"measures": ["checkpoints", "collisions"], "cells": [12, 12], "sigma": 2}
    train(TRACK1, out=tmp_path, optimiser_args=measures, **RUN | {"init": "driving"})
    rows = table(tmp_path / "elites.csv")
    assert len(rows) == table(tmp_path / "history.csv")["elites"][-1] > 3
    assert len({(row["cell_0"], row["cell_1"]) for row in rows}) == len(rows)
    for row in rows:
        elite = load_champion(tmp_path, elite=int(row["elite"]))
        assert score(elite, env_args=CALM, episodes=1).mean_return == pytest.approx(
            row["mean_return"]
        )
        thesis = score(elite, episodes=1, env_args={"on_collision": "stop"}).mean_return
        assert row["measure_1"] or thesis == pytest.approx(row["measure_0"] / 10)
    with pytest.raises(ValueError, match=f"no elite {len(rows)}"):
        load_champion(tmp_path, elite=len(rows))


def test_the_commands(command, tmp_path):
    flags = "--measures observation_0 observation_2 --ranges -1 1 -1 1 --cells 5"
    command(f"trainers.mapelites --env CartPole-v1 --generations 2 {flags} --out run")
    assert "mean return" in command("trainers.evaluate run --elite 1 --workers 1")
    assert "no elite 25" in command("trainers.watch run --elite 25", fails=True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"search": "novelty"}, "goes by return alone"),
        ({"behaviour": "speed"}, "either measures, or a behaviour of yours"),
        ({"behaviour": lambda trace: np.zeros(7)}, "at most 6 measures"),
        ({"optimiser_args": {"measures": ["colisions"]}}, "did you mean 'collisions'"),
        ({"optimiser_args": {"ranges": [(0, 1)]}}, "there are 2 measures"),
        ({"optimiser_args": {"ranges": [(0, 1), (1, 1)]}}, "under its HIGH"),
        ({"optimiser_args": {"cells": [100_000]}}, "200,000,000 weights"),
    ],
)
def test_what_it_refuses(changes, cause):
    with pytest.raises(ValueError, match=cause):
        train(TRACK1, **RUN | changes)


def test_without_pyribs_it_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "trainers.optimisers.mapelites")
    monkeypatch.setitem(sys.modules, "ribs.emitters", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[mapelites\]"'):
        train(TRACK1, **RUN)

"""The one number that a study takes from each run."""

from types import SimpleNamespace

import numpy as np
import pytest

from trainers import Settings
from trainers.study.results import Run

HISTORY = np.rec.fromarrays([[0.1, 0.8, 0.9, 0.6], [1, 2, 3, 4]], names=["best_return", "seconds"])


@pytest.mark.parametrize(
    ("measure", "reach", "expected"),
    [
        ("champion_return", 0, 0.5),
        ("final_return", 0, 0.6),
        ("peak_return", 0, 0.9),
        ("seconds", 0, 10),
        ("generations_to", 0.1, 1),
        ("generations_to", 0.8, 2),
        ("generations_to", 0.95, 7),  # never, in a run that ended before its planned length
    ],
)
def test_a_runs_measures_by_hand(measure, reach, expected):
    job = SimpleNamespace(settings=Settings(generations=7))
    run = Run(job, [], HISTORY["best_return"], 0.5, seconds=HISTORY["seconds"].sum())
    assert run.fact(measure, reach) == expected


@pytest.mark.parametrize(
    ("generations", "expected"),
    [
        ((1, 1), 0.1),
        ((2, 3), 0.85),
        ((3, 5), 0.7),  # a run that ended early keeps its last return
        (None, 0.6),
    ],
)
def test_the_training_return_is_the_mean_of_some_generations_best(generations, expected):
    run = Run(SimpleNamespace(settings=Settings(generations=7)), [], HISTORY["best_return"])
    assert run.fact("training_return", generations=generations) == expected

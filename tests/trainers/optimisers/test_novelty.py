"""Novelty and hybrid search, against brute force and cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainers import train
from trainers.optimisers.novelty import Search, min_max
from trainers.settings import Settings


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 40), st.integers(0, 20))
def test_novelty_matches_brute_force(seed, population, neighbours, rate):
    chance, archive = np.random.default_rng(seed), np.zeros((0, 6), np.float32)
    settings = Settings(search="novelty", neighbours=neighbours, archive_rate=rate)
    search = Search(settings, archive.ravel())
    for _ in range(4):
        behaviours = 1000 + chance.integers(3, size=(population, 6)).astype(np.float32)
        novelty, added = search.fitness(np.zeros(population), behaviours)
        for i, own in enumerate(behaviours):
            others = np.vstack([np.delete(behaviours, i, axis=0), archive])
            nearest = np.sort(np.linalg.norm(others - own, axis=1))[:neighbours]
            assert novelty[i] == pytest.approx(nearest.mean())
        archive = np.vstack([archive, added])


def test_the_archive_and_hybrid_by_hand():
    search = Search(Settings(search="hybrid", neighbours=1, archive_rate=1, rho=0.25), np.zeros(0))
    behaviours = np.float32([[0], [1], [5]])
    fitness, added = search.fitness(np.array([2.0, 4, 3]), behaviours)  # novelty 1, 1, 4
    assert (fitness.tolist(), added.tolist()) == ([0, 0.25, 0.875], [[5]])
    fitness, added = search.fitness(np.array([3.0, 3, 3]), behaviours)  # 1, 1, 0: 5 is archived
    assert (fitness.tolist(), added.tolist()) == ([0.75, 0.75, 0], [[0]])
    assert min_max(np.array([7.0, 7.0])).tolist() == [0, 0]


def test_scores_that_differ_only_by_rounding_favour_nobody():
    assert min_max(np.array([0.1 + 0.2, 0.3])).tolist() == [0, 0]
    assert min_max(np.array([1e-20, 2e-20])).tolist() == [0, 1]


def test_each_genomes_novelty_is_logged(tmp_path):
    behaviours = iter([[0], [1], [3], [7]] * 2)
    settings = {"population": 4, "generations": 2, "neighbours": 1, "archive_rate": 0, "workers": 1}
    train(
        "CartPole-v1",
        search="hybrid",
        behaviour=lambda _: next(behaviours),
        out=tmp_path,
        **settings,
    )
    rows = (tmp_path / "novelty.csv").read_text().splitlines()
    assert rows == ["generation,genome_0,genome_1,genome_2,genome_3", "0,1,1,2,4", "1,1,1,2,4"]

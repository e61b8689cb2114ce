"""Score many entrants on many episodes, in chunks, on every core."""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Self

import loky
import numpy as np

from jitcore.arrays import Array
from trainers.rollouts.adapters import Batch
from trainers.rollouts.behaviours import Behaviour, Recorder, same_length
from trainers.rollouts.env_spec import Source
from trainers.rollouts.episodes import Played, play
from trainers.rollouts.policies import Controller
from trainers.rollouts.processes import process_pool

NATIVE_WORLDS = 1024  # in one batch, at most: more would spill out of the cache
LEAST_WORLDS_A_THREAD = 128  # below this, threads mostly wait for each other's Python
USUAL_HORIZON = 1000  # steps that behaviours span, if the environment states no limit
ORDINARY_WORLDS = 16  # environments that a worker process steps side by side


class Job(NamedTuple):
    variant: int
    controller: Controller
    entrants: Sequence[Any]
    seeds: Array  # (entrants, episodes)
    behaviour: str | Behaviour | None
    horizon: int | None


class Scores(NamedTuple):
    returns: Array  # (entrants, variants, episodes)
    agent_steps: int
    last_info: dict[str, Array]  # each shaped like `returns`
    behaviours: Array | None  # (entrants, values), from the first episode of each variant


class Stable:
    """Keeps batches between jobs, and lends each to one job at a time."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self._lock = sources, threading.Lock()
        self._idle: dict[tuple[int, int], list[Batch]] = defaultdict(list)

    def run(self, job: Job) -> tuple[Played, Array | None]:
        worlds, episodes = job.seeds.size, job.seeds.shape[1]
        with self._lock:
            idle = self._idle[job.variant, worlds]
            batch = idle.pop() if idle else self._sources[job.variant].batch(worlds)
        recorder = None
        if job.behaviour is not None:
            agents, frozen = batch.team.agents, batch.keeps_last_info
            recorder = Recorder(job.behaviour, job.horizon or USUAL_HORIZON, worlds, agents, frozen)
        actor = job.controller.actor(job.entrants, batch.team, episodes)
        played = play(batch, actor, job.seeds.ravel(), job.horizon, recorder)
        idle.append(batch)
        return played, recorder.vectors(episodes) if recorder else None

    def close(self) -> None:
        for batches in self._idle.values():
            while batches:
                batches.pop().close()


_stable_of_process: list[Stable] = []


def _start_worker(sources: Sequence[Source]) -> None:
    _stable_of_process.append(Stable(sources))


def _run_in_worker(job: Job) -> tuple[Played, Array | None]:
    return _stable_of_process[0].run(job)


class Arena:
    """Native batches run in threads, since their kernels drop the GIL; others in processes."""

    def __init__(self, sources: Sequence[Source], workers: int | None = None) -> None:
        workers = loky.cpu_count() if workers is None else workers
        if workers < 1:
            raise ValueError(f"workers: expected at least 1, got {workers}")
        self._sources, self._workers = sources, workers
        self._stable = Stable(sources)
        self._pool: Any = None
        players = [source.player() for source in sources]
        self.teams = [player.team for player in players]
        self._horizons = [player.horizon for player in players]
        self.metadata: dict[str, Any] = dict(players[0].env.metadata)
        self.first_info = players[0].reset(0)[1]
        for player in players:
            player.env.close()
        native = sources[0].native_batch(1)
        self._native, self._seeds_each_world = bool(native), not native or native.keeps_last_info
        if native:
            native.close()

    def score(
        self,
        controller: Controller,
        entrants: Sequence[Any],
        seeds: Array,
        behaviour: str | Behaviour | None = None,
    ) -> Scores:
        """Play `seeds[entrant, variant, episode]`. The result does not depend on the workers."""
        places = [
            (rows, variant, columns)
            for variant in range(len(self._sources))
            for rows, columns in self._chunks(controller, variant, seeds.shape[0], seeds.shape[2])
        ]
        jobs = [
            Job(
                variant, controller, entrants[rows], seeds[rows, variant, columns],
                behaviour if columns.start == 0 else None, self._horizons[variant],
            )
            for rows, variant, columns in places
        ]  # fmt: skip
        returns, agent_steps = np.zeros(seeds.shape), 0
        last_info: dict[str, Array] = defaultdict(lambda: np.zeros(seeds.shape))
        vectors: dict[int, list[Array]] = defaultdict(list)
        for place, job, (played, behaviours) in zip(places, jobs, self._run(jobs), strict=True):
            returns[place] = played.returns.reshape(job.seeds.shape)
            agent_steps += played.agent_steps
            for key, values in played.last_info.items():
                last_info[key][place] = values.reshape(job.seeds.shape)
            if behaviours is not None:
                vectors[job.variant].append(behaviours)
        joined = np.hstack([same_length(parts) for parts in vectors.values()]) if vectors else None
        return Scores(returns, agent_steps, dict(last_info), joined)

    def _chunks(
        self, controller: Controller, variant: int, entrants: int, episodes: int
    ) -> list[tuple[slice, slice]]:
        limit = NATIVE_WORLDS if self._native else ORDINARY_WORLDS
        if self._native and self._seeds_each_world:  # only then may the split follow the workers
            threads = math.ceil(self._workers / len(self._sources))
            limit = min(limit, max(math.ceil(entrants * episodes / threads), LEAST_WORLDS_A_THREAD))
        most = min(math.ceil(limit / episodes), controller.most_at_once(self.teams[variant]))
        return [(a, b) for a in _split(entrants, most) for b in _split(episodes, limit)]

    def _run(self, jobs: list[Job]) -> list[tuple[Played, Array | None]]:
        if self._workers == 1 or len(jobs) == 1:
            return [self._stable.run(job) for job in jobs]
        pool = self._pool = self._pool or self._start_pool()
        # Not `map`: on Ctrl-C it cancels futures, which loky's shutdown then trips over.
        run = self._stable.run if self._native else _run_in_worker
        return [future.result() for future in [pool.submit(run, job) for job in jobs]]

    def _start_pool(self) -> Any:
        if self._native:
            return ThreadPoolExecutor(self._workers)
        return process_pool(self._workers, partial(_start_worker, self._sources))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if isinstance(self._pool, ThreadPoolExecutor):
            self._pool.shutdown(cancel_futures=True)
        elif self._pool:
            self._pool.shutdown(kill_workers=True)
        self._stable.close()


def _split(count: int, most: int) -> list[slice]:
    """Cut a range into the fewest parts of at most `most`, all but the last of one size."""
    size = math.ceil(count / math.ceil(count / most))
    return [slice(start, start + size) for start in range(0, count, size)]

"""Score many policies on many episodes, in chunks, on every core."""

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
from trainers.rollouts.env_spec import EnvSpec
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
    policies: Sequence[Any]
    seeds: Array  # (policies, episodes)
    behaviour: str | Behaviour | None
    horizon: int | None


class Scores(NamedTuple):
    returns: Array  # (policies, variants, episodes)
    agent_steps: int
    last_info: dict[str, Array]  # each shaped like `returns`
    behaviours: Array | None  # (policies, values), from the first episode of each variant


class EnvPool:
    """Keeps batches between jobs, and lends each to one job at a time."""

    def __init__(self, specs: Sequence[EnvSpec]) -> None:
        self._specs, self._lock = specs, threading.Lock()
        self._idle: dict[tuple[int, int], list[Batch]] = defaultdict(list)

    def run(self, job: Job) -> tuple[Played, Array | None]:
        worlds, episodes = job.seeds.size, job.seeds.shape[1]
        with self._lock:
            idle = self._idle[job.variant, worlds]
            batch = idle.pop() if idle else self._specs[job.variant].batch(worlds)
        recorder = None
        if job.behaviour is not None:
            agents, frozen = batch.team.agents, batch.keeps_last_info
            recorder = Recorder(job.behaviour, job.horizon or USUAL_HORIZON, worlds, agents, frozen)
        actor = job.controller.actor(job.policies, batch.team, episodes)
        played = play(batch, actor, job.seeds.ravel(), job.horizon, recorder)
        idle.append(batch)
        return played, recorder.vectors(episodes) if recorder else None

    def close(self) -> None:
        for batches in self._idle.values():
            while batches:
                batches.pop().close()


_pool_of_process: list[EnvPool] = []


def _start_worker(specs: Sequence[EnvSpec]) -> None:
    _pool_of_process.append(EnvPool(specs))


def _run_in_worker(job: Job) -> tuple[Played, Array | None]:
    return _pool_of_process[0].run(job)


class Evaluator:
    """Native batches run in threads, since their kernels drop the GIL; others in processes."""

    def __init__(self, specs: Sequence[EnvSpec], workers: int | None = None) -> None:
        workers = loky.cpu_count() if workers is None else workers
        if workers < 1:
            raise ValueError(f"workers: expected at least 1, got {workers}")
        self._specs, self._workers = specs, workers
        self._envs = EnvPool(specs)
        self._pool: Any = None
        adapters = [spec.adapter() for spec in specs]
        self.teams = [adapter.team for adapter in adapters]
        self._horizons = [adapter.horizon for adapter in adapters]
        self.metadata: dict[str, Any] = dict(adapters[0].env.metadata)
        self.first_info = adapters[0].reset(0)[1]
        for adapter in adapters:
            adapter.env.close()
        native = specs[0].native_batch(1)
        self._native, self._seeds_each_world = bool(native), not native or native.keeps_last_info
        if native:
            native.close()

    def score(
        self,
        controller: Controller,
        policies: Sequence[Any],
        seeds: Array,
        behaviour: str | Behaviour | None = None,
    ) -> Scores:
        """Play `seeds[policy, variant, episode]`. The result does not depend on the workers."""
        places = [
            (rows, variant, columns)
            for variant in range(len(self._specs))
            for rows, columns in self._chunks(controller, variant, seeds.shape[0], seeds.shape[2])
        ]
        jobs = [
            Job(
                variant, controller, policies[rows], seeds[rows, variant, columns],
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
        self, controller: Controller, variant: int, policies: int, episodes: int
    ) -> list[tuple[slice, slice]]:
        limit = NATIVE_WORLDS if self._native else ORDINARY_WORLDS
        if self._native and self._seeds_each_world:  # only then may the split follow the workers
            threads = math.ceil(self._workers / len(self._specs))
            limit = min(limit, max(math.ceil(policies * episodes / threads), LEAST_WORLDS_A_THREAD))
        most = min(math.ceil(limit / episodes), controller.most_at_once(self.teams[variant]))
        return [(a, b) for a in _split(policies, most) for b in _split(episodes, limit)]

    def _run(self, jobs: list[Job]) -> list[tuple[Played, Array | None]]:
        if self._workers == 1 or len(jobs) == 1:
            return [self._envs.run(job) for job in jobs]
        pool = self._pool = self._pool or self._start_pool()
        # Not `map`: on Ctrl-C it cancels futures, which loky's shutdown then trips over.
        run = self._envs.run if self._native else _run_in_worker
        return [future.result() for future in [pool.submit(run, job) for job in jobs]]

    def _start_pool(self) -> Any:
        if self._native:
            return ThreadPoolExecutor(self._workers)
        return process_pool(self._workers, partial(_start_worker, self._specs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if isinstance(self._pool, ThreadPoolExecutor):
            self._pool.shutdown(cancel_futures=True)
        elif self._pool:
            self._pool.shutdown(kill_workers=True)
        self._envs.close()


def _split(count: int, most: int) -> list[slice]:
    """Cut a range into the fewest parts of at most `most`, all but the last of one size."""
    size = math.ceil(count / math.ceil(count / most))
    return [slice(start, start + size) for start in range(0, count, size)]

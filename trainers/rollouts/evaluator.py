"""Score many policies on many episodes, in chunks, on every core."""

import math
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import loky
import numpy as np

from hyperneat.networks.activations import OWN_ACTIVATIONS, add_activation
from jitcore.arrays import Float32Array, Float64Array, Int64Array
from trainers.rollouts.batches import Batch, LockstepBatch
from trainers.rollouts.behaviours import Behaviour, fields_for, same_length, vectors_of
from trainers.rollouts.env_spec import EnvSpec, register_all, registrations
from trainers.rollouts.episodes import Played, play
from trainers.rollouts.policies import Controller
from trainers.rollouts.processes import process_pool, stop_pool
from trainers.rollouts.scaling import Moments, Scaling
from trainers.rollouts.survey import Survey, can_play_side_by_side
from trainers.rollouts.traces import Recorder
from trainers.user_code import Function, errors_for_parent

Policy = TypeVar("Policy")
NATIVE_WORLDS = 1024  # in one batch, at most: more would spill out of the cache
LEAST_WORLDS_A_THREAD = 128  # below this, threads mostly wait for each other's Python
ORDINARY_WORLDS = 24  # environments that a worker process steps side by side


class Job(NamedTuple):
    """Some policies on some episodes of one variant: the work of one batch."""

    variant: int
    controller: Controller[Any]
    policies: Sequence[object]
    seeds: Int64Array  # (policies, episodes)
    behaviour: str | Behaviour | None
    horizon: int | None
    tallied: Scaling | None  # under which to sum what the agents see, if at all


class Outcome(NamedTuple):
    """What a job gave."""

    played: Played
    behaviours: Float32Array | None  # a row a policy
    moments: Moments | None


class Scores(NamedTuple):
    """What `Evaluator.score` measured."""

    returns: Float64Array  # (policies, variants, episodes)
    agent_steps: int
    last_info: dict[str, Float64Array]  # like `returns`: the numbers that every episode ended with
    behaviours: Float32Array | None  # (policies, values), from the first episode of each variant
    moments: Moments | None  # with the worlds in the order of `returns`


class EnvPool:
    """Keeps batches between jobs, and lends each to one job at a time."""

    def __init__(self, specs: Sequence[EnvSpec], native: bool) -> None:
        self._specs, self._native, self._lock = specs, native, threading.Lock()
        self._idle: dict[tuple[int, int], list[Batch]] = defaultdict(list)

    def run(self, job: Job) -> Outcome:
        """Play a job."""
        worlds, episodes = job.seeds.size, job.seeds.shape[1]
        with self._lock:
            idle = self._idle[job.variant, worlds]
            batch = idle.pop() if idle else self._new_batch(self._specs[job.variant], worlds)
        behaviour = job.behaviour
        recorder = (
            Recorder(batch, worlds, job.horizon, fields_for(behaviour)) if behaviour else None
        )
        actor = job.controller.actor(job.policies, batch.team, episodes)
        moments = None
        if job.tallied:
            moments = Moments.zeros(worlds, len(job.tallied.centre))
            actor = job.tallied.tallying(actor, moments)
        played = play(batch, actor, job.seeds.ravel(), job.horizon, recorder)
        vectors = (
            vectors_of(behaviour, recorder.traces(episodes)) if behaviour and recorder else None
        )
        idle.append(batch)
        return Outcome(played, vectors, moments)

    def _new_batch(self, spec: EnvSpec, worlds: int) -> Batch:
        native = spec.native_batch(worlds) if self._native else None
        return native or LockstepBatch([spec.adapter() for _ in range(worlds)])

    def close(self) -> None:
        """Close every batch."""
        for batches in self._idle.values():
            while batches:
                batches.pop().close()


_pool_of_process: list[EnvPool] = []


def _start_worker(
    specs: Sequence[EnvSpec], ids: list[bytes], activations: Mapping[str, Function]
) -> None:
    for name, function in activations.items():
        add_activation(name, function)
    register_all(ids)
    _pool_of_process.append(EnvPool(specs, native=False))


def _run_in_worker(job: Job) -> Outcome:
    with errors_for_parent():
        return _pool_of_process[0].run(job)


class Evaluator:
    """Native batches run in threads, since their kernels drop the GIL; others in processes.

    Another package's native batch may take only one seed for all its worlds, and forgets how each
    ended. With `exact`, such a batch is passed over.
    """

    def __init__(
        self, surveys: Sequence[Survey], workers: int | None = None, exact: bool = False
    ) -> None:
        workers = loky.cpu_count() if workers is None else workers
        if workers < 1:
            raise ValueError(f"workers: expected at least 1, got {workers}")
        self.surveys, self._workers = surveys, workers
        self._specs = [each.spec for each in surveys]
        self._executor: Executor | None = None
        self.native = self._seeds_each_world = False
        has_masks = any(each.has_masks for each in surveys)
        batch = None if has_masks else self._specs[0].native_batch(1)
        if batch:
            self._seeds_each_world = batch.seeds_each_world
            self.native = batch.seeds_each_world or not exact
            batch.close()
        self._most_worlds = NATIVE_WORLDS
        if not self.native:
            side_by_side = [can_play_side_by_side(spec) for spec in self._specs]
            self._most_worlds = ORDINARY_WORLDS if all(side_by_side) else 1
        self._envs = EnvPool(self._specs, self.native)

    def score(
        self,
        controller: Controller[Policy],
        policies: Sequence[Policy],
        seeds: Int64Array,
        behaviour: str | Behaviour | None = None,
        tallied: Scaling | None = None,
    ) -> Scores:
        """Play `seeds[policy, variant, episode]`. The result does not depend on the workers."""
        places, jobs = [], []
        for variant, each in enumerate(self.surveys):
            most = controller.most_at_once(each.team)
            for rows, columns in self._chunks(seeds.shape[0], seeds.shape[2], most, each):
                place, recorded = (rows, variant, columns), None if columns.start else behaviour
                places.append(place)
                jobs.append(
                    Job(
                        variant,
                        controller,
                        policies[rows],
                        seeds[place],
                        recorded,
                        each.horizon,
                        tallied,
                    )
                )
        returns, agent_steps = np.zeros(seeds.shape), 0
        last_info: dict[str, Float64Array] = defaultdict(lambda: np.full(seeds.shape, np.nan))
        vectors: dict[int, list[Float32Array]] = defaultdict(list)
        moments = Moments.zeros(seeds.size, len(tallied.centre)) if tallied else None
        worlds = np.arange(seeds.size).reshape(seeds.shape)
        for place, job, (played, behaviours, seen) in zip(
            places, jobs, self._run(jobs), strict=True
        ):
            returns[place] = played.returns.reshape(job.seeds.shape)
            agent_steps += played.agent_steps
            for key, values in played.last_info.items():
                last_info[key][place] = values.reshape(job.seeds.shape)
            if behaviours is not None:
                vectors[job.variant].append(behaviours)
            for whole, part in zip(moments or (), seen or (), strict=True):
                whole[worlds[place].ravel()] = part
        joined = np.hstack([same_length(parts) for parts in vectors.values()]) if vectors else None
        complete = {key: values for key, values in last_info.items() if np.isfinite(values).all()}
        return Scores(returns, agent_steps, complete, joined, moments)

    def _chunks(
        self, policies: int, episodes: int, most_policies: int, variant: Survey
    ) -> list[tuple[slice, slice]]:
        """Cut policies x episodes into pieces that each make a batch."""
        limit = self._most_worlds
        share = variant.team.agents / sum(each.team.agents for each in self.surveys)
        worlds, workers = policies * episodes, math.ceil(self._workers * share)
        if not self.native:  # as many pieces for each process
            rounds = math.ceil(worlds / (workers * limit))
            limit = math.ceil(worlds / (workers * rounds))
        elif self._seeds_each_world:  # only then may the split follow the workers
            limit = min(limit, max(math.ceil(worlds / workers), LEAST_WORLDS_A_THREAD))
        most = min(math.ceil(limit / episodes), most_policies)
        return [(a, b) for a in _split(policies, most) for b in _split(episodes, limit)]

    def _run(self, jobs: list[Job]) -> list[Outcome]:
        if self._workers == 1 or len(jobs) == 1:
            return [self._envs.run(job) for job in jobs]
        executor = self._executor = self._executor or self._start_executor()
        # Not `map`: on Ctrl-C it cancels futures, which loky's shutdown then trips over.
        run = self._envs.run if self.native else _run_in_worker
        sizes = [job.seeds.size * self.surveys[job.variant].team.agents for job in jobs]
        largest_first = sorted(range(len(jobs)), key=lambda i: -sizes[i])
        futures = {i: executor.submit(run, jobs[i]) for i in largest_first}
        return [futures[i].result() for i in range(len(jobs))]

    def start_workers(self) -> None:
        """Let any worker processes load while the caller does something else."""
        if not self.native and self._workers > 1:
            self._executor = self._executor or self._start_executor()
            self._executor.submit(int)

    def _start_executor(self) -> Executor:
        if self.native:
            return ThreadPoolExecutor(self._workers)
        start = partial(_start_worker, self._specs, registrations(), dict(OWN_ACTIVATIONS))
        return process_pool(self._workers, start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if isinstance(self._executor, ThreadPoolExecutor):
            self._executor.shutdown(cancel_futures=True)
        elif self._executor:
            stop_pool(self._executor)
        self._envs.close()


def _split(count: int, most: int) -> list[slice]:
    """Cut a range into the fewest parts of at most `most`, all but the last of one size."""
    size = math.ceil(count / math.ceil(count / most))
    return [slice(start, start + size) for start in range(0, count, size)]

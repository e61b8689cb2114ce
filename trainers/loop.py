"""The generation loop, which every trainer runs: ask, play, tell, select, log."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from hyperneat import Network
from jitcore.arrays import Float64Array
from trainers.notices import notify
from trainers.optimisers.base import Problem
from trainers.optimisers.choice import make_optimiser
from trainers.rollouts.evaluator import Evaluator, Scores
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.runs.champion import Champion
from trainers.runs.files import BEST_SO_FAR, CHAMPION, replace_file
from trainers.runs.folder import RunFolder
from trainers.runs.history import History, Row, history_row
from trainers.runs.selection import Candidate, ChampionSelector, Shortlist
from trainers.runs.state import from_json, to_json
from trainers.runs.task import RunSpec, Task

PATIENCE = 10  # generations in which all returns may be equal, before the user is told
CHECKPOINT_SECONDS = 2.0  # between checkpoints, at least
CHECKPOINT_SHARE = 0.01  # of a run's time that they take, at most


class Progress(msgspec.Struct):
    """A run between two generations, as its checkpoint holds it."""

    generation: int = 0  # the next to play
    shortlist: Shortlist = msgspec.field(default_factory=Shortlist)
    optimiser: object = msgspec.field(default=None, name="breeder")  # its state
    returns_have_differed: bool = True  # between two networks of any one generation
    stop_reason: str | None = None  # the optimiser's
    scaling: Scaling | None = None  # for that generation


def evolve(
    spec: RunSpec,
    out: Path,
    *,
    resume: bool = False,
    workers: int | None = None,
    on_generation: Callable[[Row], None] = lambda row: None,
) -> Champion:
    """Run, or carry on with, an evolution in the folder `out`."""
    task = Task(spec)
    evaluator = Evaluator(task.surveys, workers, exact=spec.settings.fatal_events)
    with evaluator, _process_tuned(spec.settings.population):
        evaluator.start_workers()
        run = _Run(task, evaluator)
        with RunFolder(out, task.identity(), resume, run.optimiser.log_names) as folder:
            run.start(folder)
            try:
                run.play_to_the_end(on_generation)
                for name, content in run.optimiser.results().items():
                    folder.write_result(name, content)
                champion = run.champion(run.selector.select_champion(run.progress.shortlist))
            except BaseException:
                run.keep_best_so_far()
                raise
            replace_file(out / CHAMPION, champion.to_bytes())
            (out / BEST_SO_FAR).unlink(missing_ok=True)
    return champion


class _Run:
    def __init__(self, task: Task, evaluator: Evaluator) -> None:
        self.task, self.evaluator, self.settings = task, evaluator, task.spec.settings
        if self.settings.protocol == 1 and evaluator.native:
            task.check_as_format_1_played()
        self.selector = ChampionSelector(self.settings, evaluator, task.encoding)
        init = task.warm_start.network if task.warm_start else None
        self.problem = Problem(*task.io_sizes, self.settings, task.encoding(None).paints, init)
        self.optimiser = make_optimiser(self.problem, task.optimiser, task.spec.reporters)

    def start(self, folder: RunFolder) -> None:
        self.folder, self.history = folder, History(folder)
        self.progress = progress = folder.read_checkpoint(Progress) or Progress(
            returns_have_differed=False, scaling=self.task.first_scaling()
        )
        if progress.generation > self.settings.generations:
            raise ValueError(f"{folder.path} already has {progress.generation} generations")
        if progress.generation:
            if progress.shortlist.latest[0].network[:2] != self.task.io_sizes:
                raise ValueError(f"cannot resume {folder.path}: the spaces have changed")
            self.problem.generation = progress.generation
            self.optimiser.restore(from_json(progress.optimiser))
            self.optimiser.restore_logs({x: folder.read_log(x) for x in self.optimiser.log_names})
        folder.begin(progress.generation, self.task.copies())

    def play_to_the_end(self, on_generation: Callable[[Row], None]) -> None:
        progress, due = self.progress, time.monotonic() + CHECKPOINT_SECONDS
        while progress.generation < self.settings.generations:
            if progress.shortlist.winner or progress.stop_reason:
                break
            on_generation(self.play_generation())
            if (began := time.monotonic()) > due:
                self.save()
                cost = time.monotonic() - began
                due = began + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)
        self.save()
        if progress.stop_reason:
            notify(
                f"the run ended after {progress.generation} generations, as {progress.stop_reason};"
                " the champion is the best until then"
            )

    def play_generation(self) -> Row:
        progress, optimiser, generation = self.progress, self.optimiser, self.progress.generation
        began = time.perf_counter()

        networks = self._checked(optimiser.ask())
        returns, scores = self._play(networks, generation)
        columns = optimiser.tell(returns.copy(), scores.behaviours)
        played = [
            Candidate(network, generation, task_return, scaling=progress.scaling)
            for network, task_return in zip(networks, returns.tolist(), strict=True)
        ]
        best = self.selector.note(progress.shortlist, played, optimiser.favourite)
        if self.problem.init and not generation:
            progress.shortlist.start = played[0]
        if progress.scaling and scores.moments:
            progress.scaling = progress.scaling.following(
                scores.moments, self.task.already_scaled, generation
            )
        if progress.shortlist.winner:
            optimiser.on_target(int(returns.argmax()))

        seconds = time.perf_counter() - began
        row = history_row(best, networks, returns, scores.agent_steps, seconds, columns or {})
        self.history.append(row, best, returns, optimiser.logs())
        progress.stop_reason = optimiser.stop_reason
        progress.generation = self.problem.generation = generation + 1
        self._watch_for_a_signal(returns)
        return row

    def _checked(self, networks: Sequence[Network]) -> list[Network]:
        networks, population = list(networks), self.settings.population
        if len(networks) != population:
            raise ValueError(f"ask() must give {population} networks, not {len(networks)}")
        if not all(
            isinstance(each, Network) and each[:2] == self.task.io_sizes for each in networks
        ):
            raise ValueError(
                f"ask() must give Networks with (inputs, outputs) {self.task.io_sizes}"
            )
        return networks

    def _play(self, networks: list[Network], generation: int) -> tuple[Float64Array, Scores]:
        """Give each network's mean return, and all else that was measured."""
        settings = self.settings
        shape = len(networks), len(self.task.surveys), settings.episodes
        drawn = shape if settings.episode_seeds == "own" else shape[1:]
        seeds = np.broadcast_to(
            draw_seeds(Stream.TRAINING, settings.seed, generation, drawn), shape
        )
        task, scaling = self.task, self.progress.scaling
        tallied = scaling if task.scaling_runs else None
        scores = self.evaluator.score(
            task.encoding(scaling), networks, seeds, task.behaviour, tallied
        )
        returns = scores.returns
        if settings.fatal_events:
            deaths = scores.last_info["died"]
            forfeit = np.cumsum(deaths, axis=2) > deaths
            returns = np.where(forfeit, returns.clip(max=0), returns)  # dying never saves a cost
        return returns.mean(axis=(1, 2)), scores

    def _watch_for_a_signal(self, returns: Float64Array) -> None:
        progress = self.progress
        progress.returns_have_differed |= bool(np.ptp(returns))
        due = progress.generation == min(PATIENCE, self.settings.generations)
        if due and not progress.returns_have_differed:
            notify(
                "every genome has had the same return in each generation so far, which gives"
                " selection nothing to go by"
            )

    def save(self) -> None:
        self.progress.optimiser = to_json(self.optimiser.state())
        self.folder.write_checkpoint(self.progress)

    def champion(self, chosen: Candidate) -> Champion:
        return self.task.champion(chosen, self.folder.path)

    def keep_best_so_far(self) -> None:
        """After a stop or an error, leave something to play, in case the run cannot go on."""
        shortlist = self.progress.shortlist
        if shortlist.latest:
            best = self.champion((shortlist.hall_of_fame or shortlist.latest)[0])
            with suppress(OSError):  # a full disk may be why it stopped
                replace_file(self.folder.path / BEST_SO_FAR, best.to_bytes())


@contextmanager
def _process_tuned(population: int) -> Iterator[None]:
    """Two effects on the whole process, for as long as a run lasts.

    Genes form no cycles, yet at Python's usual pace looking for some takes a tenth of a run; so it
    waits for more new objects than a generation holds. And BLAS's own threads would only spin
    beside ours.
    """
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 200_000, 1000 * population), *usual[1:])
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        gc.set_threshold(*usual)

"""The generation loop that both trainers run."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from hyperneat import Network
from inputcheck.values import plain
from jitcore.arrays import Float64Array
from trainers.notices import notify
from trainers.optimisers.neat.breeder import Breeder, BreederState
from trainers.optimisers.neat.config import build_config
from trainers.optimisers.novelty import Search
from trainers.presets import Presets
from trainers.rollouts import behaviours
from trainers.rollouts.env_spec import Environment, EnvSpec, name_of
from trainers.rollouts.evaluator import Evaluator, Scores
from trainers.rollouts.masks import mask_offset
from trainers.rollouts.policies import Encoding
from trainers.rollouts.seeds import MAX_EPISODES, Stream, draw_seeds
from trainers.rollouts.survey import survey
from trainers.runs.actions import StoredActions
from trainers.runs.champion import Champion, ChampionMetadata
from trainers.runs.dependencies import dependencies
from trainers.runs.files import (
    ARCHIVE,
    BEST,
    BEST_SO_FAR,
    CHAMPION,
    HISTORY,
    PRESETS_COPY,
    RETURNS,
    SPECIES,
    replace_file,
)
from trainers.runs.folder import RunFolder
from trainers.runs.identity import Identity
from trainers.runs.inputs import MAX_COPY_BYTES, checksum, copy_name, input_files, is_storable
from trainers.runs.modules import versions
from trainers.runs.selection import Candidate, ChampionSelector, Shortlist
from trainers.settings import Settings

PATIENCE = 10  # generations in which all returns may be equal, before the user is told
CHECKPOINT_SECONDS = 2.0  # between checkpoints, at least
CHECKPOINT_SHARE = 0.01  # of a run's time that they take, at most


class Row(NamedTuple):
    """A line of `history.csv`."""

    generation: int
    best_return: float
    mean_return: float
    species: int
    agent_steps: int
    seconds: float
    best_connections: int
    mean_connections: float


class Progress(msgspec.Struct):
    """A run between two generations."""

    generation: int = 0  # the next to play
    shortlist: Shortlist = msgspec.field(default_factory=Shortlist)
    breeder: BreederState | None = None
    returns_have_differed: bool = True  # between two genomes of any one generation


@dataclass(frozen=True)
class RunSpec:
    """All that decides a run's result."""

    env: Environment
    settings: Settings
    presets: Presets  # under which `settings` were resolved
    behaviour: behaviours.Behaviour | None = None  # if `settings` name a function
    files: Mapping[str, Path] = field(default_factory=dict)  # see `EnvSpec.files`

    def env_specs(self) -> list[EnvSpec]:
        """One for each variant."""
        protocol = self.settings.protocol
        return [
            EnvSpec(self.env, args, self.files, protocol) for args in self.settings.each_variant()
        ]


def evolve(
    spec: RunSpec,
    out: Path,
    *,
    resume: bool = False,
    workers: int | None = None,
    reporters: Sequence[Any] = (),
    on_generation: Callable[[Row], None] = lambda row: None,
) -> Champion:
    """Run, or carry on with, an evolution in the folder `out`."""
    surveys = [survey(each) for each in spec.env_specs()]
    evaluator = Evaluator(surveys, workers, exact=spec.settings.fatal_events)
    # BLAS's own threads would only spin beside ours.
    with evaluator, threadpool_limits(1, "blas"), _rare_collection():
        run = _Run(spec, evaluator)
        with RunFolder(out, run.identity(), resume) as folder:
            run.start(folder, reporters)
            try:
                _play_to_the_end(run, on_generation)
                champion = run.select_champion()
            except BaseException:
                run.keep_best_so_far()
                raise
            replace_file(out / CHAMPION, champion.to_bytes())
            (out / BEST_SO_FAR).unlink(missing_ok=True)
    return champion


def _play_to_the_end(run: "_Run", on_generation: Callable[[Row], None]) -> None:
    due = time.monotonic() + CHECKPOINT_SECONDS
    while not run.is_over():
        on_generation(run.play_generation())
        if (began := time.monotonic()) > due:
            run.save()
            cost = time.monotonic() - began
            due = began + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)
    run.save()
    if not run.breeder.population:
        notify(
            f"the run ended after {run.progress.generation} generations, as every species died out"
            " and reset_on_extinction is False; the champion is the best until then"
        )


@contextmanager
def _rare_collection() -> Iterator[None]:
    """Genes form no cycles, yet at Python's usual pace looking for some takes a tenth of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 200_000), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Run:
    def __init__(self, spec: RunSpec, evaluator: Evaluator) -> None:
        """Check all that can be checked before a folder is made."""
        self.spec, self.evaluator = spec, evaluator
        self.env, self.settings = name_of(spec.env), spec.settings
        settings, surveys = spec.settings, evaluator.surveys
        self.encoding = Encoding(settings.substrate, settings.bias_input)
        if (episodes := settings.population * settings.episodes * len(surveys)) > MAX_EPISODES:
            raise ValueError(
                f"a generation plays at most {MAX_EPISODES:,} episodes, not {episodes:,}"
            )
        self.selector = ChampionSelector(settings, evaluator, self.encoding)
        io_sizes = {self.encoding.io_sizes(each.team) for each in surveys}
        if len(io_sizes) > 1:
            raise ValueError(f"variants: they need networks of different sizes, {sorted(io_sizes)}")
        self.io_sizes = io_sizes.pop()
        self.config = build_config(
            settings.breeding, settings.neat, settings.population, *self.io_sizes
        )
        rules = self.config.genome_config
        if settings.substrate and (not rules.feed_forward or rules.aggregation_options != ["sum"]):
            raise ValueError("a CPPN needs feed_forward = True and aggregation_options = sum")
        chosen = spec.behaviour or behaviours.choose(settings.behaviour, surveys[0].first_info)
        self.behaviour = None if settings.search == "objective" else chosen
        if settings.fatal_events and "died" not in surveys[0].first_info:
            raise ValueError(f'fatal_events needs info["died"], which {self.env} does not give')
        for each in surveys if settings.protocol == 1 and evaluator.native else ():
            if (each.horizon or 0) > each.metadata.get("max_steps", each.horizon or 0):
                raise ValueError(
                    "this run began when max_episode_steps could lengthen an episode, which it"
                    " no longer does; start a new one"
                )
        self.inputs = input_files(surveys[0].spec, settings.env_args)
        self.checksums = {key: checksum(path) for key, path in self.inputs.items()}

    def identity(self) -> Identity:
        surveys = self.evaluator.surveys
        return Identity(
            env=self.env,
            rules_version=surveys[0].metadata.get("rules_version"),
            settings=self.settings,
            depends_on=dependencies(surveys, self.behaviour),
            versions=versions(surveys[0].classes),
            files_by_argument={
                k: v for s in surveys for k, v in input_files(s.spec, s.spec.args).items()
            },
        )

    def start(self, folder: RunFolder, reporters: Sequence[Any]) -> None:
        self.folder = folder
        self.progress = folder.read_checkpoint(Progress) or Progress(returns_have_differed=False)
        if self.progress.generation > self.settings.generations:
            raise ValueError(f"{folder.path} already has {self.progress.generation} generations")
        latest = self.progress.shortlist.latest
        if latest and latest[0].network[:2] != self.io_sizes:
            raise ValueError(f"cannot resume {folder.path}: the spaces of {self.env} have changed")
        self.breeder = Breeder(self.config, self.settings.seed, reporters, self.progress.breeder)
        self.search = Search(self.settings, np.frombuffer(folder.read_log(ARCHIVE), "<f4"))
        copies = {PRESETS_COPY: self.spec.presets.to_bytes()}
        for key, path in self.inputs.items():
            if path.stat().st_size <= MAX_COPY_BYTES:
                name = copy_name(str(self.settings.env_args[key]), self.checksums[key])
                copies[name] = path.read_bytes()
        folder.begin(self.progress.generation, copies)
        if not self.progress.generation:
            genomes = (f"genome_{i}" for i in range(self.settings.population))
            folder.append(HISTORY, _line(Row._fields))
            folder.append(RETURNS, _line(["generation", *genomes]))
            folder.append(SPECIES, _line(["generation", "species", "size"]))

    def is_over(self) -> bool:
        ended_early = self.progress.shortlist.winner is not None or not self.breeder.population
        return ended_early or self.progress.generation == self.settings.generations

    def play_generation(self) -> Row:
        breeder, generation = self.breeder, self.progress.generation
        began = time.perf_counter()
        breeder.reporters.start_generation(generation)
        genomes = list(breeder.population.values())
        networks = [Network.from_genome(genome, self.config.genome_config) for genome in genomes]

        returns, scores = self._evaluate(networks, generation)
        fitness, archived = self.search.fitness(returns, scores.behaviours)
        breeder.tell(fitness.tolist(), generation)
        sizes = {key: len(each.members) for key, each in breeder.species.species.items()}
        best = self.selector.note(self.progress.shortlist, networks, returns, generation)
        if self.progress.shortlist.winner:
            breeder.reporters.found_solution(self.config, generation, genomes[returns.argmax()])
        breeder.breed(generation)

        row = Row(
            generation=generation,
            best_return=best.task_return,
            mean_return=float(returns.mean()),
            species=len(sizes),
            agent_steps=scores.agent_steps,
            seconds=round(time.perf_counter() - began, 5),
            best_connections=best.network.connections,
            mean_connections=sum(len(genome.connections) for genome in genomes) / len(genomes),
        )
        stored = best.network.to_json({"generation": generation, "fitness": best.task_return})
        self.folder.append(BEST, msgspec.json.encode(stored) + b"\n")
        self.folder.append(RETURNS, _line([generation, *returns.round(6).tolist()]))
        self.folder.append(SPECIES, b"".join(_line([generation, *item]) for item in sizes.items()))
        self.folder.append(ARCHIVE, archived.astype("<f4").tobytes())
        self.folder.append(HISTORY, _line(row))
        self.progress.generation += 1
        self._watch_for_a_signal(returns)
        return row

    def _watch_for_a_signal(self, returns: Float64Array) -> None:
        progress = self.progress
        progress.returns_have_differed |= bool(np.ptp(returns))
        due = progress.generation == min(PATIENCE, self.settings.generations)
        if due and not progress.returns_have_differed:
            notify(
                "every genome has had the same return in each generation so far, which gives"
                " selection nothing to go by"
            )

    def _evaluate(self, networks: list[Network], generation: int) -> tuple[Float64Array, Scores]:
        settings = self.settings
        shape = len(networks), len(self.evaluator.surveys), settings.episodes
        drawn = shape if settings.episode_seeds == "own" else shape[1:]
        seeds = np.broadcast_to(
            draw_seeds(Stream.TRAINING, settings.seed, generation, drawn), shape
        )
        scores = self.evaluator.score(self.encoding, networks, seeds, self.behaviour)
        returns = scores.returns
        if settings.fatal_events:
            deaths = scores.last_info["died"]
            forfeit = np.cumsum(deaths, axis=2) > deaths
            returns = np.where(forfeit, returns.clip(max=0), returns)  # dying never saves a cost
        return returns.mean(axis=(1, 2)), scores

    def save(self) -> None:
        self.progress.breeder = self.breeder.state()
        self.folder.write_checkpoint(self.progress)

    def select_champion(self) -> Champion:
        return self._as_champion(self.selector.champion(self.progress.shortlist))

    def keep_best_so_far(self) -> None:
        """After a stop or an error, leave something to play, in case the run cannot go on."""
        shortlist = self.progress.shortlist
        if shortlist.latest:
            best = self._as_champion((shortlist.hall or shortlist.latest)[0])
            with suppress(OSError):  # a full disk may be why it stopped
                replace_file(self.folder.path / BEST_SO_FAR, best.to_bytes())

    def _as_champion(self, chosen: Candidate) -> Champion:
        first, settings = self.evaluator.surveys[0], self.settings
        storable = {key: value for key, value in settings.env_args.items() if is_storable(value)}
        metadata = ChampionMetadata(
            env=self.env,
            rules_version=first.metadata.get("rules_version"),
            protocol=settings.protocol,
            env_args=plain(storable),
            unstored_args=tuple(key for key in settings.env_args if key not in storable),
            file_checksums=self.checksums,
            variants=len(settings.variants),
            policy_args=plain(first.metadata.get("policy_args", {})),
            input_shape=first.team.input_shape,
            actions=StoredActions.of(first.team.action_space),
            masked=first.has_masks,
            mask_offset=mask_offset(first.team) if first.has_masks else None,
            bias_input=settings.bias_input,
            substrate=settings.substrate,
            generation=chosen.generation,
            fitness=chosen.task_return,
            validation_return=chosen.validation_return,
        )
        champion = Champion(chosen.network, metadata, self.folder.path)
        champion.live_args = settings.env_args
        return champion


def _line(values: Sequence[Any]) -> bytes:
    return (",".join(map(str, values)) + "\n").encode()

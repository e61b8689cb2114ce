"""The generation loop that both trainers run."""

import gc
import os
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from hyperneat import Network
from jitcore.arrays import Array
from trainers.optimisers.neat.breeder import Breeder, BreederState
from trainers.optimisers.neat.config import build_config
from trainers.optimisers.novelty import Search
from trainers.reading import plain
from trainers.rollouts import behaviours
from trainers.rollouts.env_spec import Environment, EnvSpec, name_of
from trainers.rollouts.evaluator import Evaluator, Scores
from trainers.rollouts.policies import Encoding
from trainers.rollouts.seeds import MAX_EPISODES, Stream, draw_seeds
from trainers.runs.champion import Champion, ChampionMetadata, StoredActions
from trainers.runs.folder import (
    ARCHIVE,
    BEST,
    CHAMPION,
    HISTORY,
    RETURNS,
    SPECIES,
    RunFolder,
    replace_file,
)
from trainers.runs.selection import ChampionSelector, Shortlist
from trainers.settings import Settings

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


def evolve(
    env: Environment,
    settings: Settings,
    out: Path,
    *,
    resume: bool = False,
    workers: int | None = None,
    reporters: Sequence[Any] = (),
    behaviour: behaviours.Behaviour | None = None,
    on_generation: Callable[[Row], None] = lambda row: None,
) -> Champion:
    """Run, or carry on with, an evolution in the folder `out`."""
    specs = [EnvSpec(env, args) for args in settings.each_variant()]
    # BLAS's own threads would only spin beside ours.
    with Evaluator(specs, workers) as evaluator, threadpool_limits(1, "blas"), _rare_collection():
        run = _Run(name_of(env), settings, evaluator, behaviour)
        with RunFolder(out, run.identity(), resume) as folder:
            run.start(folder, reporters)
            due = time.monotonic() + CHECKPOINT_SECONDS
            while not run.is_over():
                on_generation(run.play_generation())
                if (began := time.monotonic()) > due:
                    run.save()
                    cost = time.monotonic() - began
                    due = began + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)
            run.save()
            champion = run.select_champion()
            replace_file(out / CHAMPION, champion.to_bytes())
    return champion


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
    def __init__(
        self,
        env: str,
        settings: Settings,
        evaluator: Evaluator,
        behaviour: behaviours.Behaviour | None,
    ) -> None:
        """Check all that can be checked before a folder is made."""
        self.env, self.settings, self.evaluator = env, settings, evaluator
        self.encoding = Encoding(settings.substrate, settings.bias_input)
        if (
            episodes := settings.population * settings.episodes * len(evaluator.teams)
        ) > MAX_EPISODES:
            raise ValueError(
                f"a generation plays at most {MAX_EPISODES:,} episodes, not {episodes:,}"
            )
        self.selector = ChampionSelector(settings, evaluator, self.encoding)
        io_sizes = {self.encoding.io_sizes(team) for team in evaluator.teams}
        if len(io_sizes) > 1:
            raise ValueError(f"variants: they need networks of different sizes, {sorted(io_sizes)}")
        self.config = build_config(
            settings.breeding, settings.neat, settings.population, *io_sizes.pop()
        )
        rules = self.config.genome_config
        if settings.substrate and (not rules.feed_forward or rules.aggregation_options != ["sum"]):
            raise ValueError("a CPPN needs feed_forward = True and aggregation_options = sum")
        chosen = behaviour or behaviours.choose(settings.behaviour, evaluator.first_info)
        self.behaviour = None if settings.search == "objective" else chosen
        if settings.fatal_events and "died" not in evaluator.first_info:
            raise ValueError(f'fatal_events needs info["died"], which {env} does not give')

    def identity(self) -> dict[str, Any]:
        facts = {"env": self.env, "rules_version": self.evaluator.metadata.get("rules_version")}
        files = {}  # such as a track, which must not change between a stop and a resume
        for args in self.settings.each_variant():
            for key, value in args.items():
                if isinstance(value, str | Path) and os.path.isfile(value):
                    files[key] = zlib.crc32(Path(value).read_bytes())
        return facts | vars(self.settings) | ({"file_checksums": files} if files else {})

    def start(self, folder: RunFolder, reporters: Sequence[Any]) -> None:
        self.folder, self.progress = folder, folder.read_checkpoint(Progress) or Progress()
        if self.progress.generation > self.settings.generations:
            raise ValueError(f"{folder.path} already has {self.progress.generation} generations")
        self.breeder = Breeder(self.config, self.settings.seed, reporters, self.progress.breeder)
        self.search = Search(self.settings, np.frombuffer(folder.read_log(ARCHIVE), "<f4"))
        folder.begin()
        if not self.progress.generation:
            genomes = (f"genome_{i}" for i in range(self.settings.population))
            folder.append(HISTORY, _line(Row._fields))
            folder.append(RETURNS, _line(["generation", *genomes]))
            folder.append(SPECIES, _line(["generation", "species", "size"]))

    def is_over(self) -> bool:
        reached_target = self.progress.shortlist.winner is not None
        return reached_target or self.progress.generation == self.settings.generations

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
        return row

    def _evaluate(self, networks: list[Network], generation: int) -> tuple[Array, Scores]:
        settings = self.settings
        shape = len(networks), len(self.evaluator.teams), settings.episodes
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
        team, metadata = self.evaluator.teams[0], self.evaluator.metadata
        chosen = self.selector.champion(self.progress.shortlist)
        facts = ChampionMetadata(
            env=self.env,
            rules_version=metadata.get("rules_version"),
            policy_args=plain(metadata.get("policy_args", {})),
            input_shape=team.input_shape,
            actions=StoredActions.of(team.action_space),
            bias_input=self.settings.bias_input,
            substrate=self.settings.substrate,
            generation=chosen.generation,
            fitness=chosen.task_return,
            validation_return=chosen.validation_return,
        )
        return Champion(chosen.network, facts)


def _line(values: Sequence[Any]) -> bytes:
    return (",".join(map(str, values)) + "\n").encode()

"""A study's units of work. A job carries all that it needs, and returns all that it made."""

import hashlib
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from inputcheck.values import Table, plain
from trainers.evaluation import Policy
from trainers.loop import evolve
from trainers.notices import collected_notices, notify
from trainers.own_activations import activations_in
from trainers.presets import Presets
from trainers.rollouts.env_spec import EnvSpec, same_task
from trainers.runs.champion import Champion, load_champion
from trainers.runs.dependencies import Dependencies, changed_modules
from trainers.runs.files import HISTORY, INIT_COPY, LOCK
from trainers.runs.task import RunSpec
from trainers.scoring import score
from trainers.settings import Inherited, Settings
from trainers.study.design import Evaluation
from trainers.study.provenance import provenance
from trainers.user_code import summary, users_traceback


class Cell(NamedTuple):
    """One environment of an evaluation, at one point of its grid."""

    env: str
    arguments: Table
    columns: Table  # what tells its row from the others


@dataclass(frozen=True, kw_only=True)
class Job:
    """Train one run of a condition and evaluate it; or, with no `settings`, evaluate a policy."""

    name: str
    run: int = 0
    env: str
    settings: Settings | None
    presets: Presets
    evaluations: tuple[Evaluation, ...]
    home: Path  # the study file's folder, where its modules may lie
    task_args: Table = field(default_factory=dict)  # of `env`, less any that shape the reward
    shaping_args: tuple[str, ...] = ()
    info_keys: tuple[str, ...] = ()  # the single numbers in the info of `env`
    files: dict[str, bytes] = field(default_factory=dict)  # that arguments name, such as tracks
    rules_versions: tuple[str, ...] = ()
    depends_on: Dependencies = field(default_factory=dict)
    trained: dict[str, bytes] | None = None  # a run's files, if it has only to be scored
    source: "Job | None" = None  # the run whose champion it starts from, if that is the study's
    init: bytes | None = None  # the file of the champion that it starts from, once there is one
    inherited: Inherited | None = None  # from that champion
    init_label: str = ""  # tells that champion from others, if it is not the study's

    @property
    def folder(self) -> str:
        """A safe folder name; the digest keeps apart names that differ only in case or symbols."""
        slug = re.sub(r"[^a-zA-Z0-9]+", "-", self.name).strip("-")[:40]
        return f"{slug}-{digest(self.name)[:4]}-{self.run:02}".lstrip("-")

    def cells(self, evaluation: Evaluation) -> Iterator[Cell]:
        """On the job's own id, each starts from the task that was trained."""
        for env, *values in product(evaluation.envs or [self.env], *evaluation.grid.values()):
            point = dict(zip(evaluation.grid, values, strict=True))
            carried = self.task_args if same_task(env, self.env) else {}
            yield Cell(env, carried | evaluation.env_args | point, {"env": env, **point})

    def snapshots(self, evaluation: Evaluation) -> list[Table]:
        """When each network that an evaluation scores is from, as columns of its rows."""
        if self.settings is None:
            return [{}]
        length, count = self.settings.generations, evaluation.snapshots
        evenly = [
            {"generation": -(-k * length // count), "snapshot": k} for k in range(1, count + 1)
        ]
        return evenly or [{"generation": length}]


@dataclass(frozen=True, kw_only=True)
class Done:
    """What a job made, or the `error` that stopped it."""

    rows: list[Table] = field(default_factory=list)  # of evaluations
    champion_return: float | None = None
    champion_info: dict[str, float] = field(default_factory=dict)  # as those episodes ended
    notices: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # the run's folder
    provenance: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def digest(value: object) -> str:
    """A SHA-256 of a value that does not depend on the order of its keys."""
    return hashlib.sha256(msgspec.json.encode(plain(value), order="sorted")).hexdigest()


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let a study name the modules that lie beside it, as a script may."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def run_job(job: Job, within: str | None = None) -> Done:
    """Runs on a worker, on one core, in a temporary folder of its own."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=within) as scratch,
            importing_from(job.home),
            collected_notices() as notices,
        ):
            made_with = provenance()
            return replace(_run_in(Path(scratch), job), notices=notices, provenance=made_with)
    except (Exception, SystemExit) as error:  # whatever an environment does belongs in the report
        return Done(error=f"{summary(error)}\n{users_traceback(error)}".strip())


def _run_in(scratch: Path, job: Job) -> Done:
    if changes := changed_modules(job.depends_on):
        raise ValueError(f"{changes[0]} is not, on this worker, as it was when the study started")
    paths = {text: scratch / f"{i}-{Path(text).name}" for i, text in enumerate(job.files)}
    for text, path in paths.items():
        path.write_bytes(job.files[text])
    out, files, champion_return = scratch / "run", {}, None
    info: dict[str, float] = {}
    if job.trained is not None:
        out.mkdir()
        for name, content in job.trained.items():
            (out / name).write_bytes(content)
    elif job.settings:
        init = _starting_champion(job, scratch)
        evolve(RunSpec(job.env, job.settings, job.presets, files=paths, init=init), out, workers=1)
        files = {path.name: path.read_bytes() for path in out.iterdir() if path.name != LOCK}
    if job.settings:
        champion_return, info = _champion_means(job, job.settings, out, paths)
    rows = [row for each in job.evaluations for row in _evaluate(job, each, out, paths)]
    return Done(rows=rows, champion_return=champion_return, champion_info=info, files=files)


def _starting_champion(job: Job, scratch: Path) -> Champion | None:
    if job.init is None:
        return None
    source = job.source
    while source and source.settings:  # for any of the user's that its networks have
        activations_in(source.settings)
        source = source.source
    (path := scratch / INIT_COPY).write_bytes(job.init)
    return load_champion(path)


def _champion_means(
    job: Job, settings: Settings, out: Path, paths: Mapping[str, Path]
) -> tuple[float, dict[str, float]]:
    """The champion's return and last info, over fresh episodes of each variant of its own task."""
    results, episodes = [], settings.validation_episodes
    for env, variant in settings.each_variant(job.env):
        unshaped = {key: value for key, value in variant.items() if key not in job.shaping_args}
        arguments = EnvSpec(env, unshaped, paths).located_args
        results.append(score(out, env, env_args=arguments, episodes=episodes, workers=1))
    keys = [key for key in results[0].last_info if all(key in x.last_info for x in results)]
    info = {key: float(np.mean([each.last_info[key] for each in results])) for key in keys}
    return float(np.mean([each.mean_return for each in results])), info


def _evaluate(
    job: Job, evaluation: Evaluation, out: Path, paths: Mapping[str, Path]
) -> Iterator[Table]:
    names = {str(path): text for text, path in paths.items()}
    for when in job.snapshots(evaluation):
        policy = _policy_at(job, when, out)
        for cell in job.cells(evaluation):
            result = score(
                policy,
                cell.env,
                env_args=EnvSpec(cell.env, cell.arguments, paths).located_args,
                episodes=evaluation.episodes,
                seed=evaluation.seed,
                workers=1,
                side_by_side=evaluation.side_by_side,
            )
            for note in result.notes:
                notify(f"in the evaluation {evaluation.name!r}, {note}")
            used = {
                k: names.get(v, v) if isinstance(v, str) else v for k, v in result.env_args.items()
            }
            means = {
                f"mean_{key}": float(values.mean()) for key, values in result.last_info.items()
            }
            means.pop("mean_return", None)  # of an info key "return"
            yield {
                "evaluation": evaluation.name,
                **when,
                **cell.columns,
                "env_args": msgspec.json.encode(plain(used)).decode(),
                "episodes": evaluation.episodes,
                "mean_return": result.mean_return,
                **means,
            }


def _policy_at(job: Job, when: Table, out: Path) -> Policy:
    if job.settings is None:
        return job.name
    if "snapshot" not in when:
        return load_champion(out)
    played = len((out / HISTORY).read_bytes().splitlines()) - 1  # fewer, if it ended early
    return load_champion(out, min(when["generation"], played) - 1)

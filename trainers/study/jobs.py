"""A study's units of work. A job carries all that it needs, and returns all that it made."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from trainers.loop import evolve
from trainers.reading import plain
from trainers.rollouts.env_spec import EnvSpec
from trainers.runs.champion import load_champion
from trainers.runs.folder import LOCK
from trainers.scoring import find_policy, score
from trainers.settings import Settings, overlay, resolve
from trainers.study.design import Evaluation, Study

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Train one run of a condition and evaluate it; or, with no `settings`, evaluate a policy."""

    name: str
    run: int
    env: str
    settings: Settings | None
    evaluations: tuple[Evaluation, ...]
    rules_version: Any
    files: dict[str, bytes]  # that arguments name, such as tracks

    @property
    def folder(self) -> str:
        """A safe folder name; the digest keeps apart names that differ only in case or symbols."""
        slug = re.sub(r"[^a-zA-Z0-9]+", "-", self.name).strip("-")[:40]
        return f"{slug}-{_digest(self.name)[:4]}-{self.run:02}".lstrip("-")

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change this job's result."""
        return _digest(
            replace(
                self,
                evaluations=tuple(replace(e, conditions=(), policies=()) for e in self.evaluations),
            )
        )


@dataclass(frozen=True)
class Done:
    rows: list[Row] = field(default_factory=list)  # of evaluations
    files: dict[str, bytes] = field(default_factory=dict)  # the run's folder
    error: str | None = None


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(plain(value), order="sorted")).hexdigest()


def plan(study: Study, home: Path, runs: int | None, generations: int | None) -> list[Job]:
    """List the jobs, a run of every condition at a time. Paths are relative to `home`."""
    jobs: list[Job] = []
    policies: dict[str, str] = {}  # each one's environment, unless its evaluation names some
    for condition in study.condition:
        env, preset = condition.env or study.env, condition.preset or study.preset
        evaluations = tuple(
            e for e in study.evaluation if condition.name in study.measured_in(e.name)
        )
        try:
            if env is None:
                raise ValueError("it needs an env")
            changes = overlay(study.settings, condition.settings)
            changes |= {"generations": generations} if generations else {}
            settings = resolve(
                condition.trainer or study.trainer,
                env,
                home / preset if preset and (home / preset).is_file() else preset,
                condition.config and home / condition.config,
                changes,
            )
            first = _checked_job(condition.name, env, settings, evaluations, home)
        except ValueError as error:
            raise ValueError(f"condition {condition.name!r}: {error}") from None
        jobs += [
            replace(first, run=run, settings=replace(settings, seed=study.seed + run))
            for run in range(runs or condition.runs or study.runs)
        ]
        policies |= {name: env for each in evaluations for name in each.policies}
    for name, env in policies.items():
        find_policy(name)
        evaluations = tuple(each for each in study.evaluation if name in each.policies)
        jobs.append(_checked_job(name, env, None, evaluations, home))
    return sorted(jobs, key=lambda job: job.run)


def _checked_job(
    name: str, env: str, settings: Settings | None, evaluations: tuple[Evaluation, ...], home: Path
) -> Job:
    """Make every environment once, so that a mistake shows before hours of training."""
    specs = [EnvSpec(env, args) for args in settings.each_variant()] if settings else []
    specs += [spec for each in evaluations for spec, _ in _cells(each, env)]
    named = {v for spec in specs for v in spec.args.values() if isinstance(v, str)}
    paths = {text: home / text for text in named if len(text) < 200 and (home / text).is_file()}
    versions = set()
    for spec in specs:
        made = EnvSpec(spec.env, _with_files(spec.args, paths)).adapter().env
        versions.add(str(made.metadata.get("rules_version")))
        made.close()
    files = {text: path.read_bytes() for text, path in sorted(paths.items())}
    return Job(name, 0, env, settings, evaluations, sorted(versions), files)


def _cells(evaluation: Evaluation, own_env: str) -> Iterator[tuple[EnvSpec, Row]]:
    for env, *values in product(evaluation.envs or [own_env], *evaluation.grid.values()):
        point = dict(zip(evaluation.grid, values, strict=True))
        yield EnvSpec(env, evaluation.env_args | point), {"env": env, **point}


def _with_files(args: Mapping[str, Any], paths: Mapping[str, Path]) -> dict[str, Any]:
    return {k: str(paths.get(v, v)) if isinstance(v, str) else v for k, v in args.items()}


def run_job(job: Job, within: str | None = None) -> Done:
    """Runs on a worker, on one core, in a temporary folder of its own."""
    try:
        with tempfile.TemporaryDirectory(dir=within) as scratch:
            paths = {
                text: Path(scratch, f"{i}-{Path(text).name}") for i, text in enumerate(job.files)
            }
            for text, path in paths.items():
                path.write_bytes(job.files[text])
            out = Path(scratch, "run")
            if job.settings:
                variants = tuple(_with_files(args, paths) for args in job.settings.variants)
                args = _with_files(job.settings.env_args, paths)
                evolve(
                    job.env, replace(job.settings, env_args=args, variants=variants), out, workers=1
                )
            rows = [row for each in job.evaluations for row in _evaluate(job, each, out, paths)]
            return Done(rows, {p.name: p.read_bytes() for p in out.glob("*") if p.name != LOCK})
    except Exception as error:  # whatever an environment raises belongs in the report
        return Done(error=f"{type(error).__name__}: {error}")


def _evaluate(
    job: Job, evaluation: Evaluation, out: Path, paths: Mapping[str, Path]
) -> Iterator[Row]:
    policies: list[tuple[Any, Row]] = [(job.name, {})]
    if job.settings:
        length, count = job.settings.generations, evaluation.snapshots
        ends = {k: -(-k * length // count) for k in range(1, count + 1)}
        policies = [
            (load_champion(out, end - 1), {"generation": end, "snapshot": k})
            for k, end in ends.items()
        ] or [(load_champion(out), {"generation": length})]
    for (policy, when), (spec, cell) in product(policies, _cells(evaluation, job.env)):
        result = score(
            policy,
            spec.env,
            env_args=_with_files(spec.args, paths),
            episodes=evaluation.episodes,
            seed=evaluation.seed,
            workers=1,
        )
        means = {f"mean_{key}": float(values.mean()) for key, values in result.last_info.items()}
        scores = {"episodes": evaluation.episodes, "mean_return": result.mean_return}
        yield {"evaluation": evaluation.name, **when, **cell, **scores, **means}

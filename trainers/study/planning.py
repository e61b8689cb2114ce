"""Turn a study file into jobs, and find its mistakes before hours of training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from inputcheck.names import suggestion
from inputcheck.values import Arguments, Table
from trainers.evaluation import find_policy
from trainers.notices import notify
from trainers.optimisers.choice import users_optimiser
from trainers.own_activations import activations_in
from trainers.presets import Presets
from trainers.rollouts.batches import single_numbers
from trainers.rollouts.env_spec import EnvSpec
from trainers.rollouts.survey import survey
from trainers.runs.champion import SHIPPED, Champion, load_champion
from trainers.runs.dependencies import dependencies
from trainers.runs.identity import resolve_as_begun
from trainers.runs.inputs import named_file
from trainers.runs.task import find_behaviour
from trainers.runs.warm_start import describe_start
from trainers.settings import Inherited, overlay, resolve
from trainers.study.design import RUN_MEASURES, Condition, Study
from trainers.study.jobs import Job


class Request(NamedTuple):
    """A study, and how the command was told to run it."""

    study: Study
    home: Path  # that its paths are relative to
    out: Path
    presets: Presets
    runs: int | None = None  # these two, in place of the file's
    generations: int | None = None


class Plan(NamedTuple):
    """A study's jobs, and how they fall short of its file."""

    jobs: list[Job]  # a run of every condition at a time
    full_runs: dict[str, int]  # of each condition, by the file
    shortened: set[str]  # the conditions that have fewer generations than the file gives them
    caveat: str  # how all this differs from the file; empty if it does not


def plan(request: Request) -> Plan:
    """List a study's jobs, having made each of its environments once."""
    study = request.study
    firsts: dict[str, Job] = {}
    runs: dict[tuple[str, int], Job] = {}
    full_runs = {each.name: each.runs or study.runs for each in study.condition}
    shortened = set()
    for condition in study.condition:
        try:
            first = firsts[condition.name] = _condition_job(request, condition, firsts)
        except ValueError as error:
            raise ValueError(f"condition {condition.name!r}: {error}") from error
        assert first.settings is not None
        generations = request.generations or first.settings.generations
        if generations < first.settings.generations:
            shortened.add(condition.name)
        for run in range(request.runs or full_runs[condition.name]):
            settings = structs.replace(
                first.settings, seed=study.seed + run, generations=generations
            )
            source = first.source and runs.get((first.source.name, run))
            if first.source and not source:
                raise ValueError(
                    f"condition {condition.name!r} has more runs than {first.source.name!r},"
                    " which it starts from"
                )
            runs[condition.name, run] = replace(first, run=run, settings=settings, source=source)
    policies = dict.fromkeys(name for each in study.evaluation for name in each.policies)
    policy_jobs = [_policy_job(request, name, list(firsts.values())) for name in policies]
    _check_filters(study, [*firsts.values(), *policy_jobs])
    _check_info(study, firsts)
    _check_generations(study, firsts)
    jobs = sorted([*runs.values(), *policy_jobs], key=lambda job: job.run)
    return Plan(jobs, full_runs, shortened, _caveat(request, full_runs, shortened))


def _condition_job(request: Request, condition: Condition, earlier: Mapping[str, Job]) -> Job:
    study, home = request.study, request.home
    env, preset = condition.env or study.env, condition.preset or study.preset
    if env is None:
        raise ValueError("it needs an env")
    source, champion = earlier.get(condition.init or ""), None
    if condition.init is not None and source is None:
        champion = _named_champion(condition.init, home, earlier)
    inherited = champion.inherited if champion else _inherited_from(source)
    resolver = partial(
        resolve,
        condition.trainer or study.trainer,
        env,
        home / preset if preset and (home / preset).is_file() else preset,
        condition.config and home / condition.config,
        overlay(study.settings, condition.settings),
        inherited=inherited,
    )
    settings = resolve_as_begun(resolver, request.presets, request.out)
    variants = settings.each_variant(env)
    first = survey(EnvSpec(*variants[0], _files([table for _, table in variants], home)))
    shaping = tuple(first.metadata.get("shaping_args", ()))
    job = Job(
        name=condition.name,
        env=env,
        settings=settings,
        presets=request.presets,
        evaluations=tuple(
            e for e in study.evaluation if condition.name in study.measured_in(e.name)
        ),
        home=home,
        task_args={key: value for key, value in settings.env_args.items() if key not in shaping},
        shaping_args=shaping,
        source=source,
        inherited=inherited,
        info_keys=(*single_numbers(first.first_info), *first.metadata.get("world_info", ())),
        init=champion.to_bytes() if champion else None,
        init_label=describe_start(champion) if champion else "",
    )
    functions = {
        "the behaviour": find_behaviour(settings, first),
        "the optimiser": users_optimiser(settings.optimiser),
        **activations_in(settings),
    }
    return _with_dependencies(job, variants, functions)


def _named_champion(name: str, home: Path, earlier: Iterable[str]) -> Champion:
    if (home / name).exists():
        return load_champion(home / name)
    shipped = {path.stem: path for path in SHIPPED.iterdir()}
    if name not in shipped:
        hint = suggestion(name, [*earlier, *shipped])
        raise ValueError(f"init: no earlier condition, and no champion, is named {name!r}; {hint}")
    return load_champion(shipped[name])


def _inherited_from(source: Job | None) -> Inherited | None:
    """What a condition's champions will pass on, by its settings."""
    if source is None or source.settings is None:
        return None
    settings = source.settings
    if "DefaultGenome" in settings.neat:
        recurrent = not settings.neat["DefaultGenome"]["feed_forward"]
    else:  # only NEAT changes a network's shape
        recurrent = source.inherited is not None and source.inherited.recurrent
    return Inherited(settings.substrate, settings.bias_input, recurrent)


def _policy_job(request: Request, name: str, conditions: Sequence[Job]) -> Job:
    """A policy plays the task of the conditions that it is set beside."""
    evaluations = tuple(each for each in request.study.evaluation if name in each.policies)
    beside = [job for job in conditions if any(each in job.evaluations for each in evaluations)]
    if len({job.env for job in beside}) > 1 and not all(each.envs for each in evaluations):
        raise ValueError(
            f"{name} is set beside conditions of different ids; give its evaluation `envs`"
        )
    alike = [job.task_args for job in beside if job.env == beside[-1].env]
    keys = {key for each in alike for key in each}
    agreed = {key for key in keys if all(each.get(key) == alike[0].get(key) for each in alike)}
    for each in evaluations:
        if open_keys := keys - agreed - each.env_args.keys() - each.grid.keys():
            notify(
                f"the conditions of {each.name!r} differ in {', '.join(sorted(open_keys))},"
                f" so there {name} plays the environment's default"
            )
    job = Job(
        name=name,
        env=beside[-1].env,
        settings=None,
        presets=request.presets,
        evaluations=evaluations,
        home=request.home,
        task_args={key: value for key, value in alike[0].items() if key in agreed},
    )
    return _with_dependencies(job, [], {"the policy": find_policy(name)})


def _with_dependencies(job: Job, variants: list[tuple[str, Table]], functions: Arguments) -> Job:
    tasks = variants + [
        (cell.env, cell.arguments) for each in job.evaluations for cell in job.cells(each)
    ]
    paths = _files([arguments for _, arguments in tasks], job.home)
    surveys = [survey(EnvSpec(env, arguments, paths)) for env, arguments in tasks]
    return replace(
        job,
        files={text: path.read_bytes() for text, path in sorted(paths.items())},
        rules_versions=tuple(sorted({str(each.metadata.get("rules_version")) for each in surveys})),
        depends_on=dependencies(surveys, functions),
    )


def _files(tables: Iterable[Table], home: Path) -> dict[str, Path]:
    """The files that some arguments name, by the text that names each."""
    texts = {value for table in tables for value in table.values() if isinstance(value, str)}
    return {text: path for text in texts if (path := named_file(text, home))}


def _check_filters(study: Study, jobs: Sequence[Job]) -> None:
    """Refuse a `where` with a value that no row will have."""
    for key, asked in study.asked().items():
        rows = [
            cell.columns | when
            for job in jobs
            for evaluation in job.evaluations
            if evaluation.name == asked.measure
            for cell in job.cells(evaluation)
            for when in job.snapshots(evaluation)
        ]
        for column, wanted in (*asked.where.items(), *(asked.minus_where or {}).items()):
            known = [row[column] for row in rows if column in row]
            values = wanted if isinstance(wanted, list) and wanted not in known else [wanted]
            if unknown := [value for value in values if value not in known]:
                texts = dict.fromkeys(map(str if column == "env" else repr, known))
                hint = f"there are {', '.join(texts) or 'none'}"
                hint = suggestion(unknown[0], texts) if column == "env" else hint
                raise ValueError(f"{key}: no row has {column} = {unknown[0]!r}; {hint}")


def _check_info(study: Study, conditions: Mapping[str, Job]) -> None:
    """Refuse a measure that is no number of the info, where the tasks to be played are known."""
    elsewhere = {each.name for each in study.evaluation if each.envs}
    for key, asked in study.asked().items():
        if asked.info is None or asked.measure in elsewhere:
            continue
        for name in (
            *(asked.conditions or study.measured_in(asked.measure)),
            *getattr(asked, "than", ()),
        ):
            if name in conditions and asked.info not in (known := conditions[name].info_keys):
                others = (*RUN_MEASURES, *(each.name for each in study.evaluation))
                hint = suggestion(asked.info, [*others, *known])
                raise ValueError(f"{key}.measure: unknown name {asked.info!r}; {hint}")


def _check_generations(study: Study, conditions: Mapping[str, Job]) -> None:
    """Refuse a measure of generations that a condition will not play."""
    for key, asked in study.asked().items():
        for name in (*(asked.conditions or conditions), *getattr(asked, "than", ())):
            settings = conditions[name].settings if name in conditions else None
            if asked.generations and settings and asked.generations[1] > settings.generations:
                raise ValueError(f"{key}.generations: {name!r} has only {settings.generations}")


def _caveat(request: Request, full_runs: dict[str, int], shortened: set[str]) -> str:
    fewer = request.runs is not None and request.runs < max(full_runs.values())
    if not (fewer or shortened):
        return ""
    sizes = [f"{request.runs} runs of each condition"] if fewer else []
    sizes += [f"{request.generations} generations a run"] if shortened else []
    text = (
        f"This is a reduced run, with {' and '.join(sizes)}: not the study that its file describes."
    )
    return text + (" No claim that needs the full length is judged." if shortened else "")

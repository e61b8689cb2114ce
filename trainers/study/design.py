"""The study file. docs/studies.md describes each key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from trainers.reading import find_file, read_toml, suggestion, typed
from trainers.settings import Trainer

STUDIES = Path(__file__).parent.parent / "studies"
RUN_MEASURES = ("final_return", "peak_return", "generations_to", "connections", "seconds")

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Runs = Annotated[int, Meta(ge=1, le=10_000)]
Test = Literal["mann-whitney", "t-test"]


@dataclass(frozen=True, kw_only=True)
class Condition:
    name: Name
    env: str | None = None  # these three, if unset, are the study's
    trainer: Trainer | None = None
    preset: str | None = None
    config: str | None = None
    runs: Runs | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    name: Name
    conditions: tuple[str, ...] = ()  # all, if empty
    policies: tuple[str, ...] = ()  # "module:callable", each scored once on the same episodes
    envs: tuple[str, ...] = ()  # the condition's own, if empty
    env_args: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Meta(min_length=1)]] = field(default_factory=dict)
    episodes: Annotated[int, Meta(ge=1, le=10_000_000)] = 100
    seed: Annotated[int, Meta(ge=0)] = 0
    snapshots: Annotated[int, Meta(ge=0, le=1000)] = 0  # evenly spaced generations' best instead


@dataclass(frozen=True, kw_only=True)
class Measured:
    """One number a run: a fact of training, or its mean return in an evaluation."""

    measure: str = "final_return"
    conditions: tuple[str, ...] = ()  # all that have the measure, if empty
    where: dict[str, Any] = field(default_factory=dict)  # a value, or a list of them, by column
    minus_where: dict[str, Any] | None = None  # subtract the same run's mean over these rows
    reach: float = 0.8  # the return that generations_to waits for


@dataclass(frozen=True, kw_only=True)
class Claim(Measured):
    text: str
    paper: str = ""
    check: Literal["higher", "same", "between", "every_run_between", "ratio", "every_run_below"]
    than: tuple[str, ...] = ()
    low: float = float("-inf")
    high: float = float("inf")
    test: Test = "mann-whitney"


@dataclass(frozen=True, kw_only=True)
class Comparison(Measured):
    title: str
    than: tuple[str, ...] = ()  # every pair of `conditions`, if empty
    by: str | None = None  # a column of the evaluation
    test: Test = "mann-whitney"


@dataclass(frozen=True, kw_only=True)
class Figure(Measured):
    title: str
    kind: Literal["curves", "heat_maps", "points", "lines", "networks", "landscapes"] = "points"
    by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    format_version: Literal[1] = 1
    title: str
    summary: str = ""
    runs: Runs = 10
    seed: Annotated[int, Meta(ge=0)] = 0  # of each condition's first run
    env: str | None = None
    trainer: Trainer = "neat"
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # under every condition's own
    condition: Annotated[tuple[Condition, ...], Meta(min_length=1)]
    evaluation: tuple[Evaluation, ...] = ()
    claim: tuple[Claim, ...] = ()
    comparison: tuple[Comparison, ...] = ()
    figure: tuple[Figure, ...] = ()

    def measured_in(self, measure: str) -> list[str]:
        """The conditions, then any policies, that have a measure."""
        names = [condition.name for condition in self.condition]
        for each in self.evaluation:
            if each.name == measure:
                return [*(each.conditions or names), *each.policies]
        return names


def read_study(name: str) -> tuple[Study, Path]:
    path = find_file(name, STUDIES, "study")
    study = typed(read_toml(path), Study, str(path))
    try:
        _check_references(study)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return study, path


def _check_references(study: Study) -> None:
    conditions = [condition.name for condition in study.condition]
    measures = [*RUN_MEASURES, *(evaluation.name for evaluation in study.evaluation)]
    for kind, names in (("condition", conditions), ("evaluation", measures)):
        for name in {name for name in names if names.count(name) > 1}:
            raise ValueError(f"{kind}: the name {name!r} is already taken")
    columns: dict[str, list[str]] = {measure: [] for measure in RUN_MEASURES}
    for i, evaluation in enumerate(study.evaluation):
        _check_known(f"evaluation[{i}].conditions", evaluation.conditions, conditions)
        columns[evaluation.name] = ["env", "generation", "snapshot", *evaluation.grid]
    for kind in ("claim", "comparison", "figure"):
        for i, item in enumerate(getattr(study, kind)):
            key, than, by = f"{kind}[{i}]", getattr(item, "than", ()), getattr(item, "by", None)
            _check_known(f"{key}.measure", [item.measure], measures)
            _check_known(key, [*item.conditions, *than], study.measured_in(item.measure))
            used = [*item.where, *(item.minus_where or ()), *([by] if by else [])]
            _check_known(f"{key}: column", used, columns[item.measure])
            if getattr(item, "check", "") in ("higher", "ratio", "every_run_below") and not than:
                raise ValueError(f"{key}: the check {item.check!r} needs `than`")


def _check_known(key: str, names: Any, known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: unknown name {name!r}; {suggestion(name, known)}")

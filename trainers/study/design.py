"""The study file. docs/studies.md describes each key."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from inputcheck.files import read_toml
from inputcheck.names import suggestion
from inputcheck.values import Fields, Table, checked
from trainers.study.sweeps import name_at, points_of, settings_at

STUDIES = Path(__file__).parent.parent / "studies"
RUN_MEASURES = (
    "champion_return",
    "final_return",
    "peak_return",
    "training_return",
    "generations_to",
    "connections",
    "seconds",
)
COLUMNS = ("env", "generation", "snapshot")  # of every evaluation, besides its grid's
_OTHER_COLUMNS = ("condition", "run", "evaluation", "env_args", "episodes", "mean_return")
_RANGE_CHECKS = ("between", "every_run_between", "ratio")
_THAN_CHECKS = ("higher", "ratio", "every_run_below")

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Runs = Annotated[int, Meta(ge=1, le=10_000)]
Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Test = Literal["mann-whitney", "t-test", "fisher"]


class Condition(Fields, frozen=True, kw_only=True):
    """One way to train, which is run several times."""

    name: Name
    env: str | None = None  # these three, if unset, are the study's
    trainer: str | None = None
    preset: str | None = None
    config: str | None = None
    init: str | None = None  # an earlier condition, or a champion
    runs: Runs | None = None
    settings: Table = field(default_factory=dict)
    sweep: Table = field(default_factory=dict)  # lists of settings' values


class Point(Condition, frozen=True, kw_only=True):
    """What `read_study` puts in a swept condition's place: one for each combination."""

    family: str  # that condition's name
    values: Table  # by each setting's dotted name


class Evaluation(Fields, frozen=True, kw_only=True):
    """Episodes on which each run's champion is scored."""

    name: Name
    conditions: tuple[str, ...] = ()  # all, if empty
    policies: tuple[str, ...] = ()  # "module:callable", each scored once on the same episodes
    envs: tuple[str, ...] = ()  # the condition's own, if empty
    env_args: Table = field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Meta(min_length=1)]] = field(default_factory=dict)
    episodes: Count = 100
    seed: Annotated[int, Meta(ge=0)] = 0
    snapshots: Annotated[int, Meta(ge=0, le=1000)] = 0  # evenly spaced generations' best instead
    side_by_side: bool = False  # whether `policies` keep no memory, and so may play in a batch


class Measured(Fields, frozen=True, kw_only=True):
    """One number a run: a fact of training, or its mean return in an evaluation."""

    measure: str = "champion_return"
    conditions: tuple[str, ...] = ()  # all that have the measure, if empty
    where: Table = field(default_factory=dict)  # a value, or a list of them, by column
    minus_where: Table | None = None  # subtract the same run's mean over these rows
    reach: float = 0.8  # the return that generations_to waits for
    generations: tuple[Count, Count] | None = None  # the first and last that training_return takes
    info: str | None = None  # a number of the episodes' last info, in place of their return
    success: float | None = None  # count a run as 1 if its measure is at least this, else as 0


class Claim(Measured, frozen=True, kw_only=True):
    """A statement that the report judges."""

    text: str
    paper: str = ""
    check: Literal["higher", "same", "between", "every_run_between", "ratio", "every_run_below"]
    than: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    margin: Annotated[float, Meta(gt=0)] | None = None  # the largest difference that is "the same"
    test: Test | None = None


class Comparison(Measured, frozen=True, kw_only=True):
    """A table of tests between conditions."""

    title: str
    than: tuple[str, ...] = ()  # every pair of `conditions`, if empty
    by: str | None = None  # a column of the evaluation
    test: Test | None = None


def chosen_test(asked: Claim | Comparison) -> Test:
    """The test that was named, or else the one that suits the measure."""
    return asked.test or ("mann-whitney" if asked.success is None else "fisher")


class Figure(Measured, frozen=True, kw_only=True):
    """A picture in the report."""

    title: str
    kind: Literal["curves", "heat_maps", "points", "lines", "networks", "landscapes"] = "points"
    by: str | None = None  # a column of the evaluation, or a swept setting
    fittest: bool = False  # add a line through the best of all the runs


class Study(Fields, frozen=True, kw_only=True):
    """A whole study file."""

    format_version: Literal[1] = 1
    title: str
    summary: str = ""
    runs: Runs = 10
    seed: Annotated[int, Meta(ge=0)] = 0  # of each condition's first run
    env: str | None = None
    trainer: str = "neat"
    preset: str | None = None
    settings: Table = field(default_factory=dict)  # under every condition's own
    condition: Annotated[tuple[Condition, ...], Meta(min_length=1)]
    evaluation: tuple[Evaluation, ...] = ()
    claim: tuple[Claim, ...] = ()
    comparison: tuple[Comparison, ...] = ()
    figure: tuple[Figure, ...] = ()

    def asked(self) -> dict[str, Measured]:
        """Every claim, comparison and figure, by its place in the file."""
        kinds = {"claim": self.claim, "comparison": self.comparison, "figure": self.figure}
        return {
            f"{kind}[{i}]": item for kind, items in kinds.items() for i, item in enumerate(items)
        }

    def points(self) -> dict[str, Point]:
        """The conditions that are points of a sweep, by name."""
        return {each.name: each for each in self.condition if isinstance(each, Point)}

    def measured_in(self, measure: str) -> list[str]:
        """The conditions, then any policies, that have a measure."""
        names = [condition.name for condition in self.condition]
        for each in self.evaluation:
            if each.name == measure:
                return [*(each.conditions or names), *each.policies]
        return names


def read_study(name: str) -> tuple[Study, Path]:
    """Take a built-in study's name, or else a path."""
    built_in = {path.stem: path for path in sorted(STUDIES.glob("*.toml"))}
    if name not in built_in and not os.path.isfile(name):
        raise ValueError(f"no study or file named {name!r}; {suggestion(name, built_in)}")
    path = built_in.get(name, Path(name))
    study = checked(read_toml(path), Study, str(path))
    try:
        study = _with_info_apart(_with_sweeps_spread(study))
        _check_references(study)
        for i, claim in enumerate(study.claim):
            _check_claim(f"claim[{i}]", claim, study)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return study, path


def _with_sweeps_spread(study: Study) -> Study:
    """Wherever a swept condition's name stands in a list, it means all of its points."""
    conditions: list[Condition] = []
    families: dict[str, list[str]] = {}
    for each in study.condition:
        if not each.sweep:
            conditions.append(each)
            continue
        for point in points_of(each.sweep):
            own = replace(
                each, name=name_at(each.name, point), settings=settings_at(each.settings, point)
            )
            conditions.append(Point(**asdict(own), family=each.name, values=point))
            families.setdefault(each.name, []).append(conditions[-1].name)
    if repeated := families.keys() & {each.name for each in conditions}:
        raise ValueError(f"condition: the name {min(repeated)!r} is already taken")

    def spread(item: Fields) -> Fields:
        lists = {key: getattr(item, key) for key in ("conditions", "than") if hasattr(item, key)}
        for key, names in lists.items():
            lists[key] = tuple(each for name in names for each in families.get(name, [name]))
        return replace(item, **lists)

    kinds = "evaluation", "claim", "comparison", "figure"
    others = {kind: tuple(map(spread, getattr(study, kind))) for kind in kinds}
    return replace(study, condition=tuple(conditions), **others)


def _with_info_apart(study: Study) -> Study:
    """Read the measure `crash_rate` as the champion's own, and `unseen.crash_rate` likewise."""
    evaluations = [each.name for each in study.evaluation]

    def apart(item: Measured) -> Measured:
        evaluation, _, key = item.measure.rpartition(".")
        if item.measure in (*RUN_MEASURES, *evaluations) or item.info:
            return item
        return replace(item, measure=evaluation or "champion_return", info=key)

    kinds = "claim", "comparison", "figure"
    return replace(study, **{kind: tuple(map(apart, getattr(study, kind))) for kind in kinds})


def _check_references(study: Study) -> None:
    conditions = [condition.name for condition in study.condition]
    measures = [*RUN_MEASURES, *(evaluation.name for evaluation in study.evaluation)]
    for kind, names in (("condition", conditions), ("evaluation", measures)):
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{kind}: the name {repeated[0]!r} is already taken")
    if "seed" in study.settings or any("seed" in each.settings for each in study.condition):
        raise ValueError(
            "settings.seed: run k of every condition has the seed `seed + k`,"
            " so give `seed` at the top of the file"
        )
    columns: dict[str, list[str]] = {measure: [] for measure in RUN_MEASURES}
    for i, evaluation in enumerate(study.evaluation):
        _check_known(f"evaluation[{i}].conditions", evaluation.conditions, conditions)
        if taken := evaluation.grid.keys() & {*COLUMNS, *_OTHER_COLUMNS}:
            raise ValueError(f"evaluation[{i}].grid: the column {min(taken)!r} is already taken")
        columns[evaluation.name] = [*COLUMNS, *evaluation.grid]
    for key, item in study.asked().items():
        than, by = getattr(item, "than", ()), getattr(item, "by", None)
        _check_known(f"{key}.measure", [item.measure], measures)
        _check_known(key, [*item.conditions, *than], study.measured_in(item.measure))
        if isinstance(item, Figure) and item.fittest and not (item.kind == "lines" and by):
            raise ValueError(f"{key}: `fittest` needs the kind 'lines', and `by`")
        if isinstance(item, Figure) and any(by in x.values for x in study.points().values()):
            by = None
        if item.info and item.measure in RUN_MEASURES[1:]:
            raise ValueError(f"{key}: {item.measure} has no episodes, and so no {item.info}")
        _check_success(key, item)
        _check_generations(key, item)
        used = [*item.where, *(item.minus_where or ()), *([by] if by else [])]
        _check_known(f"{key}: column", used, columns[item.measure])


def _check_success(key: str, item: Measured) -> None:
    test, counts = getattr(item, "test", None), item.success is not None
    if test and (test == "fisher") != counts:
        raise ValueError(f"{key}: `success` and the test 'fisher' go together")
    if counts and getattr(item, "check", "higher") not in ("higher", "between"):
        raise ValueError(f"{key}: with `success`, the check is 'higher' or 'between'")
    if counts and getattr(item, "kind", "points") not in ("points", "lines"):
        raise ValueError(f"{key}: with `success`, the kind is 'points' or 'lines'")


def _check_generations(key: str, item: Measured) -> None:
    if item.generations and item.measure != "training_return":
        raise ValueError(f"{key}: `generations` goes with the measure 'training_return'")
    if item.generations and item.generations[0] > item.generations[1]:
        raise ValueError(f"{key}.generations: expected the first and then the last")


def _check_claim(key: str, claim: Claim, study: Study) -> None:
    """Refuse a claim that could not fail, and keys that its check would ignore."""
    check, bounded = claim.check, math.isfinite(claim.low) or math.isfinite(claim.high)
    names = set(claim.conditions or study.measured_in(claim.measure)) - set(claim.than)
    if check in _RANGE_CHECKS and not bounded:
        raise ValueError(f"{key}: the check {check!r} needs `low` or `high`")
    if not claim.low <= claim.high:
        raise ValueError(f"{key}: `low`, {claim.low}, must not be above `high`, {claim.high}")
    if check in _THAN_CHECKS and not claim.than:
        raise ValueError(f"{key}: the check {check!r} needs `than`")
    if not names or (check == "same" and len(names) + len(claim.than) < 2):
        raise ValueError(f"{key}: it has too few conditions to compare")
    unread = {
        "`low` or `high`": bounded and check not in _RANGE_CHECKS,
        "`than`": claim.than and check not in (*_THAN_CHECKS, "same"),
        "`margin`": claim.margin is not None and check != "same",
    }
    if given := [name for name, is_given in unread.items() if is_given]:
        raise ValueError(f"{key}: the check {check!r} takes no {given[0]}")


def _check_known(key: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: unknown name {name!r}; {suggestion(name, known)}")

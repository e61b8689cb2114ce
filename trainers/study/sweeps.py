"""A condition's `sweep` stands for one condition at each combination of some settings' values."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from math import prod

from inputcheck.values import Table
from trainers.settings import overlay

MOST_POINTS = 1000


def points_of(sweep: Table) -> list[Table]:
    """Every combination, by each setting's dotted name, such as `env_args.cars`."""
    lists = dict(_lists_in(sweep, ""))
    if (count := prod(map(len, lists.values()))) > MOST_POINTS:
        raise ValueError(f"sweep: it has at most {MOST_POINTS:,} combinations, not {count:,}")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _lists_in(table: Mapping[str, object], path: str) -> Iterator[tuple[str, list[object]]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _lists_in(value, f"{path}{key}.")
        elif isinstance(value, list) and value:
            yield path + key, value
        else:
            raise ValueError(f"sweep.{path}{key}: expected a list of values, got {value!r}")


def settings_at(settings: Table, point: Table) -> Table:
    """Lay a point's values over a condition's settings."""
    for name, value in point.items():
        *tables, key = name.split(".")
        nested = reduce(lambda inner, table: {table: inner}, reversed(tables), {key: value})
        settings = overlay(settings, nested)
    return settings


def name_at(name: str, point: Table) -> str:
    """What reports call a point of a condition: `small, population = 20`."""
    return ", ".join([name, *(f"{key} = {value}" for key, value in point.items())])

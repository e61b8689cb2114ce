"""neat-python's configuration as checked sections of keys, from presets and users' files."""

import configparser
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from trainers.reading import read_text, suggestion

Sections = dict[str, dict[str, Any]]
_CHANCES = ("_prob", "_rate", "_share", "survival_threshold")
_SIGNED = ("_mean", "_min_value", "_max_value", "_add", "fitness_threshold")
_AT_LEAST_ONE = ("species_count", "min_species_size", "pop_size")


@cache
def _defaults() -> dict[str, Sections]:
    return tomllib.loads(Path(__file__).with_name("defaults.toml").read_text("utf-8"))


def read_sections(path: Path) -> Sections:
    """Read a neat-python file, whole or with only the keys to change."""
    parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"), interpolation=None)
    try:  # an indented key is still a key: no neat-python value runs over two lines
        parser.read_file(map(str.strip, read_text(path).splitlines()), str(path))
    except configparser.Error as error:
        raise ValueError(" ".join(str(error).split())) from None
    return {name: dict(section) for name, section in parser.items() if name != "DEFAULT" or section}


def merge_sections(breeding: str, *layers: tuple[str, Mapping[str, Mapping[str, Any]]]) -> Sections:
    """Lay (source, sections) pairs over a scheme's defaults, checking every key and value."""
    common, own = _defaults()["common"], _defaults()[breeding]
    merged = {name: common.get(name, {}) | own.get(name, {}) for name in common | own}
    for where, layer in layers:
        for name, section in layer.items():
            if name not in merged:
                raise ValueError(f"{where}: unknown section [{name}]; {suggestion(name, merged)}")
            for key, value in section.items():
                if key not in merged[name]:
                    hint = suggestion(key, merged[name])
                    if key in _defaults()["neat-python"].get(name, {}):
                        hint = f"{breeding} breeding has only {', '.join(merged[name])} there"
                    raise ValueError(f"{where}: unknown key {key!r} in [{name}]; {hint}")
                try:
                    merged[name][key] = _like(merged[name][key], key, str(value))
                except ValueError as error:
                    raise ValueError(f"{where}: {key} must be {error}, not {value!r}") from None
    return merged


def _like(default: Any, key: str, text: str) -> Any:
    """Read a value as its default's type. The error says what it should have been."""
    if isinstance(default, str) or key in ("enabled_default", "seed"):
        return " ".join(text.split())
    if isinstance(default, bool):
        if text.lower() not in configparser.ConfigParser.BOOLEAN_STATES:
            raise ValueError("True or False")
        return configparser.ConfigParser.BOOLEAN_STATES[text.lower()]
    whole = isinstance(default, int) and key != "fitness_threshold"
    try:
        number = float(text)
    except ValueError:
        raise ValueError("a number") from None
    low = -1e9 if key.endswith(_SIGNED) else int(key in _AT_LEAST_ONE)
    high = 1 if key.endswith(_CHANCES) else 1e6 if whole else 1e9
    if key != "fitness_threshold" and not (
        low <= number <= high and (not whole or number % 1 == 0)
    ):
        raise ValueError(f"a {'whole ' * whole}number from {low:,.0f} to {high:,.0f}")
    return int(number) if whole else number

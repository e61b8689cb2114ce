"""neat-python's configuration as checked sections of keys, from presets and users' files."""

import configparser
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from inputcheck.files import read_text
from inputcheck.names import suggestion
from inputcheck.values import Table
from trainers.notices import notify

Sections = dict[str, Table]
_CHANCES = ("_prob", "_rate", "_share", "survival_threshold")
_SIGNED = ("_mean", "_min_value", "_max_value", "_add", "fitness_threshold")
_SPREADS = {"hidden_init_spread", "output_init_spread"}  # they would change a stated response
_AT_LEAST_ONE = ("species_count", "min_species_size")
# The common keys that a scheme does not read, besides those of [DefaultStagnation].
_NEITHER_PAPER_READS = (
    "num_hidden|.*structural_mutation.*|node_delete_prob|enabled_.*|weight_init_.*|.*_replace_rate"
    "|(?!weight).*_mutate_.*"
)
_UNREAD = {
    **dict.fromkeys(("sharpneat", "unityneat"), f"{_NEITHER_PAPER_READS}|compatibility_.*"),
    "gauci": f"{_NEITHER_PAPER_READS}|initial_connection|conn_delete_prob",
}


@cache
def breeding_defaults() -> dict[str, Sections]:
    """Each scheme's keys and their values, and under "common" those that all schemes have."""
    schemes = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text("utf-8"))
    own = schemes["unityneat"]
    schemes["unityneat"] = {name: x | own.get(name, {}) for name, x in schemes["sharpneat"].items()}
    return schemes


def read_sections(path: Path) -> Sections:
    """Read a neat-python file, whole or with only the keys to change."""
    parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"), interpolation=None)
    try:  # an indented key is still a key: no neat-python value runs over two lines
        parser.read_file(map(str.strip, read_text(path).splitlines()), str(path))
    except configparser.Error as error:
        raise ValueError(" ".join(str(error).split())) from None
    return {name: dict(section) for name, section in parser.items() if name != "DEFAULT" or section}


def merge_sections(
    breeding: str, *layers: tuple[str, Sections], defaults: Mapping[str, Sections] | None = None
) -> Sections:
    """Lay (source, sections) pairs over a scheme's defaults, checking every key and value."""
    defaults = defaults or breeding_defaults()
    common, own = defaults["common"], defaults[breeding]
    merged = {name: common.get(name, {}) | own.get(name, {}) for name in common | own}
    for where, layer in layers:
        unread = []
        for name, section in layer.items():
            if name not in merged:
                raise ValueError(f"{where}: unknown section [{name}]; {suggestion(name, merged)}")
            for key, value in section.items():
                if key not in merged[name]:
                    hint = suggestion(key, merged[name])
                    if key in defaults["neat-python"].get(name, {}):
                        hint = f"{breeding} breeding has only {', '.join(merged[name])} there"
                    raise ValueError(f"{where}: unknown key {key!r} in [{name}]; {hint}")
                before = merged[name][key]
                try:
                    merged[name][key] = _like(before, key, str(value))
                except ValueError as error:
                    raise ValueError(f"{where}: {key} must be {error}, not {value!r}") from None
                if merged[name][key] != before and _is_unread(breeding, name, key):
                    unread.append(key)
        if "response_init_mean" in layer.get("DefaultGenome", {}):  # as every whole file has
            for key in merged["DefaultGenome"].keys() & _SPREADS - layer["DefaultGenome"].keys():
                merged["DefaultGenome"][key] = 0.0
        if unread:
            notify(f"{where}: {breeding} breeding does not read {', '.join(unread)}")
        _notify_of_unused_features(where, layer, merged)
    return merged


def _is_unread(breeding: str, section: str, key: str) -> bool:
    if breeding not in _UNREAD:
        return False
    if section == "DefaultGenome":
        return re.fullmatch(_UNREAD[breeding], key) is not None
    return section == "DefaultStagnation"


def _notify_of_unused_features(where: str, layer: Sections, merged: Sections) -> None:
    if any(key.startswith("time_constant") for key in layer.get("DefaultGenome", {})):
        notify(
            f"{where}: the time_constant keys are for a CTRNN, which the trainers do not run."
            " Networks step in discrete time; for memory, set feed_forward = False"
        )
    given = layer.get("NEAT", {})
    never_stops = "no_fitness_termination" in given and merged["NEAT"]["no_fitness_termination"]
    if "fitness_threshold" in given and not never_stops:
        notify(f"{where}: fitness_threshold has no effect; to stop at a return, use --target")


def _like(default: object, key: str, text: str) -> str | float:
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

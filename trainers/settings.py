"""Everything that decides a run's result, and how presets, config files and flags combine."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, field
from msgspec.structs import replace
from tyro.conf import Suppress

from hyperneat.substrates.substrate import Substrate, as_layers
from inputcheck.files import read_toml
from inputcheck.names import suggestion
from inputcheck.values import Fields, Table, checked, plain
from trainers.optimisers.neat.sections import merge_sections, read_sections
from trainers.presets import Presets

Trainer = Literal["neat", "hyperneat"]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]


class Settings(Fields, frozen=True, kw_only=True):
    """All that decides a run's result, besides its environment."""

    population: Annotated[int, Meta(ge=2, le=100_000)] = 100
    """Genomes in each generation."""
    generations: Count = 100
    """How long the run lasts. Resuming with more extends a finished run."""
    episodes: Annotated[int, Meta(ge=1, le=10_000)] = 3
    """Episodes that score each genome, in each of the preset's variants."""
    episode_seeds: Literal["shared", "own"] = "shared"
    """Whether a generation's genomes all play the same episodes."""
    fatal_events: bool = False
    """Whether an episode that ends with info["died"] forfeits that genome's later ones."""
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    """The same seed gives the same run, on any number of cores."""
    target: Annotated[float, Meta(ge=-1e300, le=1e300)] | None = None
    """Stop once the champion's return reaches this."""

    search: Literal["objective", "novelty", "hybrid"] = "objective"
    """What selection rewards: return, novel behaviour, or both."""
    behaviour: str = "auto"
    """speed, speed-cohesion, location, observations or module:callable; auto is speed if known."""
    rho: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """The weight of return in hybrid search."""
    neighbours: Count = 15
    """Novelty is the mean distance to this many nearest behaviours."""
    archive_rate: Annotated[int, Meta(ge=0)] = 15
    """The most novel behaviours that join the archive each generation."""

    champion: Literal["validated", "last"] = "validated"
    """The best candidate on fresh episodes, or the last generation's best."""
    candidates: Annotated[int, Meta(ge=1, le=1000)] = 20
    """Genomes that validation re-scores."""
    validation_episodes: Count = 100
    """Episodes for each candidate, in each variant."""

    breeding: Suppress[Literal["neat-python", "sharpneat", "gauci"]] = "neat-python"
    bias_input: Suppress[bool] = False
    env_args: Suppress[dict[str, Any]] = field(default_factory=dict)
    variants: Suppress[tuple[dict[str, Any], ...]] = ()
    neat: Suppress[dict[str, dict[str, Any]]] = field(default_factory=dict)
    substrate: Suppress[Substrate | None] = None
    protocol: Suppress[Literal[1, 2]] = 2
    """1 for a run that 0.1.0 began: it ignores action masks, and time limits behind wrappers."""

    def each_variant(self) -> list[dict[str, Any]]:
        """The arguments of each environment that training uses."""
        return [variant | self.env_args for variant in self.variants or ({},)]


class _Header(Fields, frozen=True, kw_only=True):
    """The keys of a preset that are not settings."""

    format_version: Literal[1] = 1
    trainer: Trainer | None = None
    default_for: tuple[str, ...] = ()  # patterns of ids
    extends: str | None = None  # a built-in preset


Resolver = Callable[[Presets], Settings]  # `resolve`, with all but the built-in presets given


def resolve(
    trainer: Trainer,
    env: str,
    preset: str | Path | None = None,
    config: str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    presets: Presets | None = None,
) -> Settings:
    """Combine a preset, then a neat-python file, then `changes`; the later wins."""
    if trainer not in get_args(Trainer):
        raise ValueError(f"unknown trainer {trainer!r}; {suggestion(trainer, get_args(Trainer))}")
    if not isinstance(config, str | os.PathLike | None):
        raise ValueError(
            f"config: expected the path of a neat-python file, got a {type(config).__name__};"
            " give its keys as neat={'DefaultGenome': {...}}"
        )
    presets, changes = presets or Presets.current(), dict(changes or {})
    name = str(preset or presets.default_for(trainer, env))
    values: Table = {"protocol": presets.protocol} | _read_preset(name, trainer, presets)
    breeding = _checked(values, name).breeding
    layers = [(name, values.pop("neat", {}))]
    if config is not None:
        layers.append((str(config), read_sections(Path(config))))
    env_args = values.get("env_args", {}) | dict(changes.pop("env_args", None) or {})
    chosen = _checked(changes, "")
    layers.append(("neat", chosen.neat))
    breeding = chosen.breeding if "breeding" in changes else breeding
    sections = merge_sections(breeding, *layers, defaults=presets.breeding)
    for _, layer in layers:
        for key, setting in (("pop_size", "population"), ("seed", "seed")):
            if key in layer.get("NEAT", {}) and sections["NEAT"][key] != "None":
                text = str(sections["NEAT"][key])
                values[setting] = int(text) if text.isdigit() else text
    values = overlay(values, changes) | {"neat": sections}
    if trainer == "neat" and "substrate" in values:
        raise ValueError("substrate: only trainers.hyperneat has one")
    if trainer == "hyperneat":
        values.setdefault("substrate", {})
    # An environment's arguments may be any objects, and go to it as they are.
    variants = tuple(map(dict, values.get("variants", ())))
    return replace(_checked(values, ""), env_args=env_args, variants=variants)


def _checked(values: Table, where: str) -> Settings:
    table = plain(values)
    if isinstance(table.get("substrate"), dict) and "hidden" in table["substrate"]:
        table["substrate"]["hidden"] = as_layers(table["substrate"]["hidden"])
    return checked(table, Settings, where)


def _read_preset(name: str, trainer: Trainer, presets: Presets) -> Table:
    """Take a built-in preset's name, or else a path."""
    if name not in presets.named and not os.path.isfile(name):
        raise ValueError(f"no preset or file named {name!r}; {suggestion(name, presets.named)}")
    values = dict(presets.named[name]) if name in presets.named else read_toml(Path(name))
    header = {key: values.pop(key) for key in _Header.__struct_fields__ if key in values}
    found = checked(header, _Header, name)
    if found.trainer not in (None, trainer):
        raise ValueError(f"{name} is a preset for trainers.{found.trainer}")
    if found.extends is None:
        return values
    if found.extends not in presets.named:
        hint = suggestion(found.extends, presets.named)
        raise ValueError(
            f"{name}: extends must name a built-in preset, not {found.extends!r}; {hint}"
        )
    return overlay(_read_preset(found.extends, trainer, presets), values)


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Lay one table over another, and the tables inside them likewise."""
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return merged

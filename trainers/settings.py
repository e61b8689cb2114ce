"""Everything that decides a run's result, and how presets, config files and flags combine."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar, get_args

from msgspec import Meta, field
from msgspec.structs import asdict, replace
from tyro.conf import Suppress

from hyperneat.substrates.substrate import Substrate, as_layers
from inputcheck.files import read_toml
from inputcheck.names import suggestion
from inputcheck.values import Arguments, Fields, Table, checked, plain
from trainers.presets import Presets
from trainers.presets.breeding import Sections, merge_sections, read_sections
from trainers.presets.options import OPTIONS

Trainer = Literal["neat", "hyperneat", "cmaes", "mapelites"]
Env = TypeVar("Env")
OTHER_ID = "env-id"  # a key of a variant; no argument can have this name
Count = Annotated[int, Meta(ge=1, le=1_000_000)]


# Stored runs leave out the fields that were added after them, so a default here never changes.
class Settings(Fields, frozen=True, kw_only=True):
    """All that decides a run's result, besides its environment.

    Each field is also a keyword of `train` and a key of a preset, and most are flags. The defaults
    here are what a preset starts from.
    """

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
    scaling: Literal["none", "fixed", "running", "all"] = "none"
    """Centre and scale observed values: once, by random play, or again in each generation. Both
    leave alone those within [-1, 1]; all is running, without that exception."""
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

    breeding: Suppress[Literal["neat-python", "sharpneat", "unityneat", "gauci"]] = "neat-python"
    """NEAT's rules: neat-python's, the driving thesis's or the river paper's."""
    bias_input: Suppress[bool] = False
    """Give networks a last input that is always 1."""
    env_args: Suppress[Table] = field(default_factory=dict)
    """Arguments of the environment, for every variant and over its keys."""
    variants: Suppress[tuple[Table, ...]] = ()
    """Sets of the environment's arguments; every genome plays `episodes` in each. One with the
    key env-id plays that id instead."""
    neat: Suppress[dict[str, Table]] = field(default_factory=dict)
    """neat-python's sections and keys."""
    substrate: Suppress[Substrate | None] = None
    """What a CPPN paints; with none, a network controls an agent directly."""
    optimiser: Suppress[str] = "neat"
    """neat, cmaes, mapelites, or an `Optimiser` as "module:Class"."""
    optimiser_args: Suppress[Table] = field(default_factory=dict)
    """Keyword arguments of that optimiser."""
    protocol: Suppress[Literal[1, 2]] = 2
    """1 for a run that 0.1.0 began: it ignores action masks, and time limits behind wrappers."""

    def each_variant(self, env: Env) -> list[tuple[Env | str, Table]]:
        """Each environment that a run on `env` trains in, with its arguments."""
        tables = [variant | self.env_args for variant in self.variants or ({},)]
        return [(table.pop(OTHER_ID, env), table) for table in tables]


class _Header(Fields, frozen=True, kw_only=True):
    """The keys of a preset that are not settings."""

    format_version: Literal[1] = 1
    trainer: Trainer | None = None
    default_for: tuple[str, ...] = ()  # patterns of ids
    extends: str | None = None  # a built-in preset


class Inherited(NamedTuple):
    """The settings without which the champion that a run starts from would act otherwise."""

    substrate: Substrate | None
    bias_input: bool
    recurrent: bool


Resolver = Callable[[Presets], Settings]  # `resolve`, with all but the built-in presets given


def resolve(
    trainer: str,
    env: str,
    preset: str | Path | Settings | None = None,
    config: str | Path | None = None,
    changes: Arguments | None = None,
    presets: Presets | None = None,
    inherited: Inherited | None = None,
) -> Settings:
    """Combine a preset, what is `inherited`, a neat-python file and `changes`; the later wins.

    `trainer` is a built-in one's name, or an optimiser as "module:Class".
    """
    if trainer not in get_args(Trainer) and ":" not in trainer:
        raise ValueError(f"unknown trainer {trainer!r}; {suggestion(trainer, get_args(Trainer))}")
    if not isinstance(config, str | os.PathLike | None):
        raise ValueError(
            f"config: expected the path of a neat-python file, got a {type(config).__name__};"
            " give its keys as neat={'DefaultGenome': {...}}"
        )
    presets, given = presets or Presets.current(), Table(changes or {})
    name, values = _starting_values(trainer, env, preset, presets)
    layers = [(name, _checked(values, name).neat)]
    if inherited:
        values["bias_input"] = inherited.bias_input
        if inherited.substrate and trainer == "neat":
            raise ValueError("init: that champion is a CPPN; start trainers.hyperneat from it")
        if inherited.substrate:
            values["substrate"] = asdict(inherited.substrate)
        if inherited.recurrent and overlay(values, given).get("optimiser", "neat") == "neat":
            layers.append(("init", {"DefaultGenome": {"feed_forward": False}}))
    if config is not None:
        layers.append((str(config), read_sections(Path(config))))
    layers.append(("neat", _checked(given, "").neat))

    chosen = _checked(overlay(values, given), "")
    sections = {}
    if chosen.optimiser == "neat":
        sections = merge_sections(chosen.breeding, *layers, defaults=presets.breeding)
        values |= _sizes_in(layers, sections)
    elif any(layer for _, layer in layers):
        raise ValueError(f"neat-python's keys mean nothing to {chosen.optimiser}")
    if chosen.optimiser == "neat" and chosen.optimiser_args:
        raise ValueError("optimiser_args: NEAT takes its settings under `neat`")
    if trainer == "neat" and chosen.substrate:
        raise ValueError("substrate: only trainers.hyperneat has one")

    merged = overlay(values, given)
    merged["neat"] = sections
    if chosen.optimiser in OPTIONS:  # a run keeps every value, in case a default changes
        options = checked(chosen.optimiser_args, OPTIONS[chosen.optimiser], "optimiser_args")
        merged["optimiser_args"] = {k: v for k, v in asdict(options).items() if v is not None}
    return replace(  # arguments may be any objects, and go where they are bound as they are
        _checked(merged, ""),
        env_args=values.get("env_args", {}) | dict(given.get("env_args", {})),
        variants=tuple(map(dict, merged.get("variants", ()))),
        optimiser_args=dict(merged.get("optimiser_args", {})),
    )


def _starting_values(
    trainer: str, env: str, preset: str | Path | Settings | None, presets: Presets
) -> tuple[str, Table]:
    """A preset's name, and its values with whatever the trainer implies."""
    is_built_in, name = trainer in get_args(Trainer), "preset"
    values: Table = {}
    if isinstance(preset, Settings):
        values = {key: value for key, value in asdict(preset).items() if value is not None}
        values |= {"substrate": asdict(preset.substrate)} if preset.substrate else {}
    elif preset or is_built_in:
        name = str(preset or presets.default_for(trainer, env))
        values = _read_preset(name, trainer, presets)
    implied: Table = {"substrate": {}} if trainer == "hyperneat" else {}
    named = {} if trainer in ("neat", "hyperneat") else {"optimiser": trainer}
    return name, implied | values | named | {"protocol": presets.protocol}


def _sizes_in(layers: list[tuple[str, Sections]], sections: Sections) -> Table:
    """The population and the seed, if neat-python's keys for them were given."""
    found = {}
    for key, setting in (("pop_size", "population"), ("seed", "seed")):
        text = str(sections["NEAT"][key])
        if text != "None" and any(key in layer.get("NEAT", {}) for _, layer in layers):
            found[setting] = int(text) if text.isdigit() else text
    return found


def _checked(values: Table, where: str) -> Settings:
    table = plain(values)
    if isinstance(table.get("substrate"), dict) and "hidden" in table["substrate"]:
        table["substrate"]["hidden"] = as_layers(table["substrate"]["hidden"])
    return checked(table, Settings, where)


def _read_preset(name: str, trainer: str, presets: Presets) -> Table:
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


def overlay(base: Table, top: Table) -> Table:
    """Lay one table over another, and the tables inside them likewise."""
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return merged

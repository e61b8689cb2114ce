"""Everything that decides a run's result, and how presets, config files and flags combine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta
from tyro.conf import Suppress

from hyperneat.substrate import Substrate
from trainers.optimisers.neat.sections import merge_sections, read_sections
from trainers.reading import find_file, plain, read_toml, typed

PRESETS = Path(__file__).parent / "presets"
Trainer = Literal["neat", "hyperneat"]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]


@dataclass(frozen=True, kw_only=True)
class Settings:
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

    def each_variant(self) -> list[dict[str, Any]]:
        """The arguments of each environment that training uses."""
        return [variant | self.env_args for variant in self.variants or ({},)]


@dataclass(frozen=True, kw_only=True)
class _Header:
    """The keys of a preset that are not settings."""

    format_version: Literal[1] = 1
    trainer: Trainer | None = None
    default_for: tuple[str, ...] = ()  # patterns of ids
    extends: str | None = None  # a built-in preset


def resolve(
    trainer: Trainer,
    env: str,
    preset: str | Path | None = None,
    config: str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Settings:
    """Combine a preset, then a neat-python file, then `changes`; the later wins."""
    path = find_file(str(preset), PRESETS, "preset") if preset else _default_preset(trainer, env)
    values, changes = _read_preset(path, trainer), dict(changes or {})
    breeding = typed(plain(values), Settings, str(path)).breeding
    layers = [(str(path), values.pop("neat", {}))]
    if config is not None:
        layers.append((str(config), read_sections(Path(config))))
    env_args = values.get("env_args", {}) | dict(changes.pop("env_args", None) or {})
    chosen = typed(plain(changes), Settings, "")
    layers.append(("neat", chosen.neat))
    sections = merge_sections(chosen.breeding if "breeding" in changes else breeding, *layers)
    for _, layer in layers:
        for key, name in (("pop_size", "population"), ("seed", "seed")):
            if key in layer.get("NEAT", {}) and sections["NEAT"][key] != "None":
                text = str(sections["NEAT"][key])
                values[name] = int(text) if text.isdigit() else text
    values = overlay(values, changes) | {"neat": sections}
    if trainer == "neat" and "substrate" in values:
        raise ValueError("substrate: only trainers.hyperneat has one")
    if trainer == "hyperneat":
        values.setdefault("substrate", {})
    settings = typed(plain(values), Settings, "")
    return Settings(**vars(settings) | {"env_args": env_args})  # these may be any objects


def _read_preset(path: Path, trainer: Trainer) -> dict[str, Any]:
    values = read_toml(path)
    header = {key: values.pop(key) for key in _Header.__annotations__ if key in values}
    found = typed(header, _Header, str(path))
    if found.trainer not in (None, trainer):
        raise ValueError(f"{path.stem} is a preset for trainers.{found.trainer}")
    if found.extends is None:
        return values
    base = find_file(found.extends, PRESETS, "preset")
    if base.parent != PRESETS:
        raise ValueError(f"{path}: extends must name a built-in preset, not {found.extends!r}")
    return overlay(_read_preset(base, trainer), values)


def _default_preset(trainer: Trainer, env: str) -> Path:
    """The preset with the longest pattern that matches the id."""
    matches = [
        (len(pattern), path)
        for path in PRESETS.glob("*.toml")
        if (values := read_toml(path)).get("trainer") == trainer
        for pattern in values.get("default_for", ())
        if fnmatchcase(env.rpartition(":")[2], pattern)
    ]
    return max(matches)[1]


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Lay one table over another, and the tables inside them likewise."""
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlay(base[key], value) if nested else value
    return merged

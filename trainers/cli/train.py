"""The command line of every trainer."""

import re
import sys
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tyro
from msgspec.structs import asdict

from hyperneat.substrates.substrate import Substrate
from inputcheck.flags import EnvArgs, Repeated, parse_pairs
from inputcheck.values import Fields, Table
from trainers.cli.command import run
from trainers.presets.options import CmaOptions, EliteOptions
from trainers.progress import progress_bar
from trainers.settings import Settings, Trainer, resolve


@dataclass(frozen=True, kw_only=True)
class Command:
    """Evolve a controller. The defaults shown are those that a preset does not change."""

    env: str
    """A Gymnasium or PettingZoo id, or module:callable."""
    env_arg: EnvArgs = ()
    """An argument of the environment, such as cars=5. May be repeated."""
    preset: str | None = None
    """A built-in preset's name or a TOML file; by default the one made for this environment."""
    config: Path | None = None
    """A neat-python file, whole or with only the keys to change."""
    init: str | None = None
    """Start from this champion: a run's folder, a champion's file or a shipped name."""
    add_activation: Repeated = ()
    """module:callable, for an activation of your own that that champion uses."""
    out: Path | None = None
    """The run's folder; by default runs/ENV-TRAINER-SEED."""
    resume: bool = False
    """Carry on with the run in that folder, if there is one."""
    workers: int | None = None
    """Cores to use; all by default."""
    settings: Settings = field(default_factory=Settings)


@dataclass(frozen=True, kw_only=True)
class HyperCommand(Command):
    """Evolve a CPPN. The defaults shown are those that a preset does not change."""

    substrate: Substrate = field(default_factory=Substrate)


@dataclass(frozen=True, kw_only=True)
class CmaCommand(Command):
    """Evolve a fixed network's weights. The defaults shown are those that no preset changes."""

    optimiser: CmaOptions = field(default_factory=CmaOptions)


@dataclass(frozen=True, kw_only=True)
class EliteCommand(Command):
    """Fill an archive of unlike networks. The defaults shown are those that no preset changes."""

    optimiser: EliteOptions = field(default_factory=EliteOptions)


_COMMANDS: dict[Trainer, type[Command]] = {
    "neat": Command,
    "hyperneat": HyperCommand,
    "cmaes": CmaCommand,
    "mapelites": EliteCommand,
}


def main(trainer: Trainer) -> None:
    """Run a trainer's command."""
    run(lambda: _train(trainer), if_stopped="Repeat the command with --resume to carry on.")


def _train(trainer: Trainer) -> None:
    style = tyro.conf.OmitArgPrefixes, tyro.conf.AvoidSubcommands
    command = tyro.cli(_COMMANDS[trainer], prog=f"python -m trainers.{trainer}", config=style)
    from trainers.loop import evolve
    from trainers.own_activations import add_named
    from trainers.runs.champion import load_champion
    from trainers.runs.identity import settings_for
    from trainers.runs.task import RunSpec
    from trainers.viz.figures import save_figures
    from trainers.viz.plots import plots

    changes = _given(command.settings) | {"env_args": parse_pairs(command.env_arg)}
    if isinstance(command, HyperCommand):
        changes["substrate"] = _given(command.substrate)
    if isinstance(command, CmaCommand | EliteCommand):
        changes["optimiser_args"] = _given(command.optimiser)
    add_named(command.add_activation)
    init = None if command.init is None else load_champion(command.init)
    resolver = partial(
        resolve,
        trainer,
        command.env,
        command.preset,
        command.config,
        changes,
        inherited=init.inherited if init else None,
    )
    name = re.sub(r"[^\w.-]+", "-", command.env)
    out = command.out or Path("runs", f"{name}-{trainer}-{resolver().seed}")
    settings, presets = settings_for(out, command.resume, resolver)
    with progress_bar(settings.generations) as show:
        spec = RunSpec(command.env, settings, presets, init=init)
        champion = evolve(
            spec, out, resume=command.resume, workers=command.workers, on_generation=show
        )
    save_figures(plots(champion), out, "png", is_ours=True)
    metadata = champion.metadata
    validated = metadata.validation_return is not None
    print(
        f"Champion: generation {metadata.generation}, {champion.network.connections} connections,"
        f" return {metadata.validation_return if validated else metadata.fitness:.3f}"
        f" in {'validation' if validated else 'training'}.\nSaved in {out}"
    )


def _given(values: Fields) -> Table:
    """The fields whose flags are on the command line. The preset decides the others."""
    flags = {word.partition("=")[0].replace("_", "-") for word in sys.argv[1:]}
    given = {}
    for name, value in asdict(values).items():
        dashed = name.replace("_", "-")
        if flags & {f"--{dashed}", f"--no-{dashed}"}:
            given[name] = value
    return given

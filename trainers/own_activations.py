"""Find the activations of a user's own that a run's settings, or a command's flags, name."""

from collections.abc import Iterable

from hyperneat.networks.activations import ACTIVATIONS, OWN_ACTIVATIONS, add_activation
from trainers.settings import Settings
from trainers.user_code import Function, import_callable


def activations_in(settings: Settings) -> dict[str, Function]:
    """Add those that are named as `module:callable`. Give all of the user's, by a label."""
    genome = settings.neat.get("DefaultGenome", {})
    texts = genome.get("activation_options"), genome.get("activation_default")
    names = " ".join(map(str, (*texts, settings.optimiser_args.get("activation")))).split()
    for name in names:
        if ":" in name and name not in OWN_ACTIVATIONS:
            add_activation(name, import_callable(name))
    return {f"the activation {x}": OWN_ACTIVATIONS[x] for x in names if x in OWN_ACTIVATIONS}


def add_named(names: Iterable[str]) -> None:
    """Add each `module:callable` under that name, and under the callable's own if that is free."""
    for name in names:
        add_activation(name, import_callable(name))
        if (short := name.rpartition(":")[2]) not in ACTIVATIONS:
            add_activation(short, import_callable(name))

"""Build a `neat.Config` from checked sections."""

import configparser
import tempfile
from functools import partial
from pathlib import Path

import neat

from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS, activate
from inputcheck.names import suggestion
from inputcheck.values import Table
from trainers.notices import notify
from trainers.optimisers.neat.gauci import GauciGenome, GauciReproduction, MovingThresholdSpecies
from trainers.optimisers.neat.genome import Genome
from trainers.optimisers.neat.sharpneat import (
    KMeansSpecies,
    SharpGenome,
    SharpReproduction,
    UnityGenome,
)
from trainers.optimisers.neat.standard import Reproduction, SpeciesSet, Stagnation
from trainers.presets.breeding import Sections

SCHEMES = {
    "neat-python": (Genome, Reproduction, SpeciesSet, Stagnation),
    "sharpneat": (SharpGenome, SharpReproduction, KMeansSpecies, Stagnation),
    "unityneat": (UnityGenome, SharpReproduction, KMeansSpecies, Stagnation),
    "gauci": (GauciGenome, GauciReproduction, MovingThresholdSpecies, Stagnation),
}
_SECTIONS = ("DefaultGenome", "DefaultReproduction", "DefaultSpeciesSet", "DefaultStagnation")
MAX_FIRST_LINKS = 5_000_000


def build_config(
    breeding: str, sections: Sections, population: int, inputs: int, outputs: int
) -> neat.Config:
    """The result also works with a plain `neat.Population`."""
    genome = sections["DefaultGenome"] | {"num_inputs": inputs, "num_outputs": outputs}
    _check(genome, sections, population)
    _spell_out_connection(genome)
    classes, parser = SCHEMES[breeding], configparser.ConfigParser(interpolation=None)
    parser["NEAT"] = {k: v for k, v in sections["NEAT"].items() if k != "seed"}
    parser["NEAT"]["pop_size"] = str(population)
    for kind, name in zip(classes, _SECTIONS, strict=True):  # it finds a section by class name
        parser.read_dict({kind.__name__: genome if name == "DefaultGenome" else sections[name]})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        with path.open("w") as file:
            parser.write(file)
        try:
            config = neat.Config(*classes, str(path))
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"neat-python config: {error}") from None
    for name in ACTIVATIONS.keys() - config.genome_config.activation_defs.functions.keys():
        # Its `add_activation` takes only plain functions, but a Checkpointer must pickle these.
        config.genome_config.activation_defs.functions[name] = partial(_activate, name)
    return config


def _activate(name: str, z: float) -> float:
    """One of our activations for neat-python's own networks, which a reporter may build."""
    return float(activate(ACTIVATIONS[name], ACTIVATIONS[name].gain * z))


def _spell_out_connection(genome: Table) -> None:
    """With hidden nodes, neat-python would print a warning about these for every genome."""
    word, *fraction = genome["initial_connection"].split()
    meant = {"full": "full_nodirect", "partial": "partial_nodirect", "fs_neat": "fs_neat_nohidden"}
    if word in meant and genome["num_hidden"]:
        notify(f"with hidden nodes, initial_connection = {word} means {meant[word]}")
        genome["initial_connection"] = " ".join([meant[word], *fraction])


def _check(genome: Table, sections: Sections, population: int) -> None:
    """Catch what neat-python would meet only mid-run, or report with a bare assertion."""
    choices = {
        "activation_options": list(ACTIVATIONS),
        "aggregation_options": list(AGGREGATIONS),
        "activation_default": [*ACTIVATIONS, "random"],
        "aggregation_default": [*AGGREGATIONS, "random"],
        "initial_connection": neat.genome.DefaultGenomeConfig.allowed_connectivity,
        "species_fitness_func": list(neat.math_util.stat_functions),
    } | {key: ["gaussian", "normal", "uniform"] for key in genome if key.endswith("_init_type")}
    for key, known in choices.items():
        words = (genome | sections["DefaultStagnation"])[key].split() or [""]
        for word in words[:1] if words[0].startswith("partial") else words:
            if word not in known:
                raise ValueError(f"{key}: unknown value {word!r}; {suggestion(word, known)}")
    for name in ("weight", "bias", "response", "time_constant"):
        if genome[f"{name}_min_value"] > genome[f"{name}_max_value"]:
            raise ValueError(f"{name}_min_value is over {name}_max_value")
    for kind in ("activation", "aggregation"):  # a file may well change only the default
        if genome[f"{kind}_default"] not in (*genome[f"{kind}_options"].split(), "random"):
            genome[f"{kind}_options"] += " " + genome[f"{kind}_default"]
    for key in ("elitism", "min_species_size"):
        if sections["DefaultReproduction"].get(key, 0) > population:
            raise ValueError(f"{key} is over the population of {population}")
    hidden, inputs, outputs = (genome[f"num_{name}"] for name in ("hidden", "inputs", "outputs"))
    if population * (inputs + hidden) * (outputs + hidden) > MAX_FIRST_LINKS:
        raise ValueError(
            f"{population} networks of {inputs} inputs, {hidden} hidden nodes and {outputs} outputs"
            f" could start with over {MAX_FIRST_LINKS:,} connections; use fewer, or HyperNEAT"
        )

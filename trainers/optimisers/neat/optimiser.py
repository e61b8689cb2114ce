"""NEAT as an `Optimiser`. Its species, genomes and reporters stay behind it."""

from collections.abc import Mapping, Sequence

import msgspec
from neat.reporting import BaseReporter

from hyperneat import Network
from jitcore.arrays import Float32Array, Float64Array
from trainers.notices import notify
from trainers.optimisers.base import Columns, Optimiser, Problem
from trainers.optimisers.neat.breeder import Breeder, BreederState
from trainers.optimisers.neat.config import build_config
from trainers.optimisers.neat.genome import Genome
from trainers.result_files import SPECIES


class Neat(Optimiser):
    """Evolves weights and shapes, by the scheme that `settings.breeding` names."""

    log_names = (SPECIES,)

    def __init__(self, problem: Problem, reporters: Sequence[BaseReporter] = ()) -> None:
        super().__init__(problem)
        settings, sizes = problem.settings, (problem.inputs, problem.outputs)
        self._config = build_config(settings.breeding, settings.neat, settings.population, *sizes)
        rules = self._config.genome_config
        if problem.paints and (not rules.feed_forward or rules.aggregation_options != ["sum"]):
            raise ValueError("a CPPN needs feed_forward = True and aggregation_options = sum")
        if problem.init:
            _check_recurrence(problem.init, rules.feed_forward)
        self._breeder = Breeder(self._config, settings.seed, reporters, problem.init)
        self._genomes: list[Genome] = []  # of the last `ask`
        self._species_rows = ""

    def ask(self) -> list[Network]:
        """Express each genome of the population."""
        self._breeder.reporters.start_generation(self.problem.generation)
        self._genomes = list(self._breeder.population.values())
        return [Network.from_genome(genome, self._config.genome_config) for genome in self._genomes]

    def tell(self, returns: Float64Array, behaviours: Float32Array | None) -> Columns:
        """Sort the genomes into species, and breed the next generation."""
        breeder, generation = self._breeder, self.problem.generation
        breeder.tell(returns.tolist(), generation)
        sizes = {key: len(each.members) for key, each in breeder.species.species.items()}
        header = "" if generation else "generation,species,size\n"
        self._species_rows = header + "".join(f"{generation},{k},{n}\n" for k, n in sizes.items())
        breeder.breed(generation)
        if not breeder.population:
            self.stop_reason = "every species died out, and reset_on_extinction is False"
        genes = sum(len(genome.connections) for genome in self._genomes)
        return {"species": len(sizes), "mean_connections": genes / len(self._genomes)}

    def logs(self) -> Mapping[str, bytes]:
        """Each species' size."""
        return {SPECIES: self._species_rows.encode()}

    def on_target(self, index: int) -> None:
        """Tell the reporters that a solution was found."""
        generation = self.problem.generation
        self._breeder.reporters.found_solution(self._config, generation, self._genomes[index])

    def state(self) -> BreederState:
        """The population, its species and neat-python's counters."""
        return self._breeder.state()

    def restore(self, state: object) -> None:
        """Take back what `state` gave, as JSON holds it."""
        self._breeder.restore(msgspec.convert(state, BreederState, str_keys=True))


def _check_recurrence(init: Network, feed_forward: bool) -> None:
    if init.recurrent and feed_forward:
        raise ValueError("init: that champion is recurrent, so it needs feed_forward = False")
    is_deep = any(source >= 0 for node in init.nodes for source, _ in node.links)
    if is_deep and not init.recurrent and not feed_forward:
        notify(
            "in a recurrent network each link takes a step, so the champion's hidden nodes now"
            " act later than they did"
        )

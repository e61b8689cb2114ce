"""neat-python's own species and reproduction, made quick and safe from its crashes."""

import math
from collections.abc import Callable, Sequence

import neat
import numpy as np
from neat.config import DefaultClassConfig
from neat.genome import DefaultGenomeConfig
from neat.reporting import ReporterSet
from neat.species import Species

from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS
from jitcore.arrays import Float64Array, Int64Array
from trainers.optimisers.neat.gene_table import GeneTable
from trainers.optimisers.neat.genome import Genome

Population = dict[int, Genome]


class SpeciesSet(neat.DefaultSpeciesSet):
    """Gives the same species as `DefaultSpeciesSet`."""

    def __init__(self, config: DefaultClassConfig, reporters: ReporterSet) -> None:
        super().__init__(config, reporters)
        self.memory: dict[str, float] = {}  # whatever else a subclass needs from a checkpoint

    def speciate(self, config: neat.Config, population: Population, generation: int) -> None:
        """Put each genome with its nearest leader, or let it lead a new species."""
        genomes, old = [population[key] for key in sorted(population)], sorted(self.species)
        count, threshold = len(genomes), self.species_set_config.compatibility_threshold
        former = [self.species[key].representative for key in old]
        distances = _distances(genomes + former, config.genome_config)

        # Each old species is led by the genome nearest its last leader.
        leaders: dict[int, int] = {}
        for i, key in enumerate(old):
            gaps = distances(count + i)[:count]
            gaps[list(leaders.values())] = math.inf
            leaders[key] = int(gaps.argmin())

        nearest, homes = np.full(count, math.inf), np.zeros(count, int)

        def offer(key: int, first: int) -> None:
            gaps = distances(leaders[key])[first:count]
            nearer = first + (gaps < nearest[first:]).nonzero()[0]
            nearest[nearer], homes[nearer] = gaps[nearer - first], key
            nearest[leaders[key]], homes[leaders[key]] = -math.inf, key

        for key in old:
            offer(key, 0)
        while (strays := (nearest >= threshold).nonzero()[0]).size:
            key = next(self.indexer)
            leaders[key] = int(strays[0])
            offer(key, leaders[key])
        self.settle(genomes, homes, generation)
        for key, leader in leaders.items():
            self.species[key].representative = genomes[leader]

    def settle(self, genomes: Sequence[Genome], homes: Int64Array, generation: int) -> None:
        """Put each genome in the species that `homes` names, and drop species left empty."""
        self.genome_to_species = {g.key: k for g, k in zip(genomes, homes.tolist(), strict=True)}
        self.species: dict[int, Species] = {
            key: self.species.get(key) or Species(key, generation)
            for key in sorted(set(homes.tolist()))
        }
        for species in self.species.values():
            species.members = {}
        for genome in genomes:
            self.species[self.genome_to_species[genome.key]].members[genome.key] = genome


def _distances(
    genomes: Sequence[Genome], config: DefaultGenomeConfig
) -> Callable[[int], Float64Array]:
    """Prepare `DefaultGenome.distance` from any one of the genomes to them all."""
    links = [link for genome in genomes for link in genome.connections.values()]
    nodes = [node for genome in genomes for node in genome.nodes.values()]
    categories = {name: i for i, name in enumerate([*ACTIVATIONS, *AGGREGATIONS])}
    traits: list[tuple[list[float], float]] = [
        ([node.bias for node in nodes], math.inf),
        ([node.response for node in nodes], math.inf),
        ([node.time_constant for node in nodes], math.inf),
        ([categories[node.activation] for node in nodes], 1),
        ([categories[node.aggregation] for node in nodes], 1),
    ]
    traits = [(values, cap) for values, cap in traits if min(values) != max(values)]
    link_traits: list[list[float]] = [
        [link.weight for link in links],
        [link.enabled for link in links],
    ]
    tables = [
        (GeneTable([g.nodes for g in genomes], [v for v, _ in traits]), [c for _, c in traits]),
        (GeneTable([g.connections for g in genomes], link_traits), [math.inf, 1]),
    ]

    def from_row(row: int) -> Float64Array:
        total = np.zeros(len(genomes))
        for table, caps in tables:
            shared, gaps = table.compare(row, caps)
            disjoint = table.sizes + table.sizes[row] - 2 * shared
            cost = config.compatibility_weight_coefficient * gaps
            cost += config.compatibility_disjoint_coefficient * disjoint
            total += cost / np.maximum(table.sizes, max(table.sizes[row], 1))
        return total

    return from_row


class Reproduction(neat.DefaultReproduction):
    """neat-python's, but its offspring always add up to the population."""

    def __init__(
        self, config: DefaultClassConfig, reporters: ReporterSet, stagnation: "Stagnation"
    ) -> None:
        super().__init__(config, reporters, stagnation)
        self.memory: dict[str, float] = {}  # whatever else a subclass needs from a checkpoint

    def reproduce(
        self, config: neat.Config, species: SpeciesSet, pop_size: int, generation: int
    ) -> Population:
        """Give the next generation."""
        least = max(self.reproduction_config.min_species_size, self.reproduction_config.elitism, 1)
        self.stagnation.room = pop_size // least
        self.ancestors.clear()  # or it grows for as long as the run lasts
        population: Population = super().reproduce(config, species, pop_size, generation)
        return population

    def _adjust_spawn_exact(self, spawns: list[int], pop_size: int, least: int) -> list[int]:
        """Reach the population's size exactly.

        This replaces a private method of neat-python's, which gives up after one pass and raises.
        """
        for _ in range(sum(spawns), pop_size):
            spawns[spawns.index(min(spawns))] += 1
        for _ in range(pop_size, sum(spawns)):
            spawns[spawns.index(max(spawns))] -= 1
        return spawns

    def child_of(self, config: neat.Config, parent: Genome | None = None) -> Genome:
        """A genome with the next key and, if there is a parent, its genes."""
        child: Genome = config.genome_type(next(self.genome_indexer))
        if parent is not None:
            child.configure_copy(parent)
        return child


class Stagnation(neat.DefaultStagnation):
    """Also ends the weakest species when the population has no `room` for them all."""

    room = math.inf

    def update(self, species_set: SpeciesSet, generation: int) -> list[tuple[int, Species, bool]]:
        """Give (key, species, whether it ends) for each, the weakest first."""
        verdicts = super().update(species_set, generation)  # the weakest come first
        living = [key for key, _, stagnant in verdicts if not stagnant]
        crowded_out = set(living[: int(max(len(living) - self.room, 0))])
        return [(key, each, stagnant or key in crowded_out) for key, each, stagnant in verdicts]

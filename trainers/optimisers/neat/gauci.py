"""The river paper's NEAT: the rules of Jason Gauci's HyperNEAT package, on which it ran."""

import math
import random
from collections.abc import Callable, Sequence

import neat
import numpy as np
from neat.config import ConfigParameter, DefaultClassConfig
from neat.genome import DefaultGenomeConfig

from jitcore.arrays import Float64Array
from trainers.optimisers.neat.gene_table import GeneTable
from trainers.optimisers.neat.genome import Genome
from trainers.optimisers.neat.standard import Population, Reproduction, SpeciesSet

NEW_WEIGHT = 3.0  # a new link's weight is uniform within this
BASE_FITNESS = 0.1  # what the paper's experiment adds to every score
STALE_FACTOR = 0.001  # on the offspring of a species past its drop-off age
LEAST_THRESHOLD = 0.3


class GauciGenome(Genome):
    """A genome that only grows: it never loses a gene."""

    def configure_new(self, config: DefaultGenomeConfig) -> None:
        """Link every input to every output."""
        self.nodes = {key: self.create_node(config, key) for key in config.output_keys}
        for source in config.input_keys:
            for target in config.output_keys:
                self.add_link(config, (source, target), random.uniform(-NEW_WEIGHT, NEW_WEIGHT))

    def configure_union(self, first: Genome, second: Genome, first_share: float) -> None:
        """Take every gene of both parents; a shared link is the first's with `first_share`."""
        self.connections, self.nodes = second.connections.copy(), second.nodes | first.nodes
        for key, link in first.connections.items():
            if key not in second.connections or random.random() < first_share:
                self.connections[key] = link

    def mutate_at(
        self, config: DefaultGenomeConfig, rules: DefaultClassConfig, generation: int
    ) -> None:
        """Perhaps add a node and a link, and nudge weights: young links always."""
        if random.random() < config.node_add_prob:
            self._bypass(config, generation)
        if random.random() < config.conn_add_prob:
            self._link(config, generation)
        if random.random() < rules.mutate_weights_prob:
            power, young = config.weight_mutate_power, generation - rules.adult_link_age
            for key, link in self.connections.items():
                if link.born > young or random.random() < config.weight_mutate_rate:
                    link = self.connections[key] = link.copy()
                    link.nudge(random.uniform(-power, power), config)

    def _position(self, key: int) -> float:
        return 0.0 if key < 0 else self.nodes[key].position

    def _bypass(self, config: DefaultGenomeConfig, generation: int) -> None:
        """Add a node beside a link. The link stays, young again and at half its weight."""
        source, target = key = random.choice(list(self.connections))
        link = self.connections[key] = self.connections[key].copy()
        link.weight, link.born = link.weight / 2, generation
        number = config.get_new_node_key(self.nodes)
        node = self.nodes[number] = self.create_node(config, number)
        node.activation = random.choice(config.activation_options)
        node.position = (self._position(source) + self._position(target)) / 2
        self.add_link(config, (source, number), 1.0, generation)
        self.add_link(config, (number, target), link.weight / 2, generation)

    def _link(self, config: DefaultGenomeConfig, generation: int) -> None:
        """Links run only towards the output's position, so no union of genomes has a loop."""
        free = [
            (source, target)
            for source in (*config.input_keys, *self.nodes)
            for target, node in self.nodes.items()
            if self._position(source) < node.position and (source, target) not in self.connections
        ]
        if free:
            weight = random.uniform(-NEW_WEIGHT, NEW_WEIGHT)
            self.add_link(config, random.choice(free), weight, generation)


class MovingThresholdSpecies(SpeciesSet):
    """Fittest first, a genome joins the oldest species whose best ever is near enough."""

    @classmethod
    def parse_config(cls, values: dict[str, str]) -> DefaultClassConfig:
        """Read this scheme's keys of [DefaultSpeciesSet]."""
        kinds = {"compatibility_threshold": float, "threshold_step": float, "species_count": int}
        return DefaultClassConfig(values, [ConfigParameter(*item) for item in kinds.items()])

    def speciate(self, config: neat.Config, population: Population, generation: int) -> None:
        """Sort the genomes, then move the threshold towards the wanted count of species."""
        rules = self.species_set_config
        threshold = self.memory.get("threshold", rules.compatibility_threshold)
        genomes = sorted(population.values(), key=lambda genome: -(genome.fitness or 0))
        leaders = {key: each.representative for key, each in self.species.items()}
        distances = _distances(genomes + list(leaders.values()), config.genome_config)
        homes = np.zeros(len(genomes), int)

        def gather(key: int, row: int) -> None:
            homes[(homes == 0) & (distances(row)[: len(genomes)] < threshold)] = key

        for row, key in enumerate(leaders, len(genomes)):
            gather(key, row)
        while not homes.all():
            key, row = next(self.indexer), int(homes.argmin())
            leaders[key], homes[row] = genomes[row], key
            gather(key, row)
        self.settle(genomes, homes, generation)
        for key, each in self.species.items():
            each.representative = leaders[key]

        step = rules.threshold_step * np.sign(len(leaders) - rules.species_count)
        if threshold < abs(step) + LEAST_THRESHOLD:  # so near 0 it moves by factors instead
            self.memory["threshold"] = max(threshold, 0.001) * (0.5 if step < 0 else 2)
        else:
            self.memory["threshold"] = float(threshold + step)


def _distances(
    genomes: Sequence[Genome], config: DefaultGenomeConfig
) -> Callable[[int], Float64Array]:
    """Disjoint genes and the difference in size, plus the mean difference of shared weights."""
    links = [link for genome in genomes for link in genome.connections.values()]
    table = GeneTable([g.connections for g in genomes], [[link.weight for link in links]])
    innovations = np.array([link.innovation for link in links])
    newest = np.maximum.reduceat(innovations, np.cumsum(table.sizes) - table.sizes)

    def from_row(row: int) -> Float64Array:
        shared, gaps = table.compare(row, [math.inf])
        # Genes newer than all of the other genome's are not disjoint.
        ours = np.searchsorted(np.sort(innovations[table.entries(row)]), newest, side="right")
        theirs = np.bincount(table.rows, innovations <= newest[row], len(genomes))
        unmatched = np.maximum(ours + theirs - 2 * shared, 0) + abs(table.sizes - table.sizes[row])
        mean_gap = gaps / np.maximum(shared, 1)
        cost = config.compatibility_disjoint_coefficient * unmatched
        return np.asarray(cost + config.compatibility_weight_coefficient * mean_gap)

    return from_row


class GauciReproduction(Reproduction):
    """Offspring by species' mean fitness, with almost none for a stale species."""

    @classmethod
    def parse_config(cls, values: dict[str, str]) -> DefaultClassConfig:
        """Read this scheme's keys of [DefaultReproduction]."""
        shares = ("survival_threshold", "asexual_share", "mutate_weights_prob")
        counts = ("adult_link_age", "drop_off_age", "least_size_for_elite")
        kinds = dict.fromkeys(shares, float) | dict.fromkeys(counts, int)
        return DefaultClassConfig(values, [ConfigParameter(*item) for item in kinds.items()])

    def reproduce(
        self, config: neat.Config, species: SpeciesSet, pop_size: int, generation: int
    ) -> Population:
        """Give the next generation. The best genome always survives."""
        rules = self.reproduction_config
        self.innovation_tracker.reset_generation()
        groups = {
            key: sorted(each.members.values(), key=lambda genome: -genome.fitness)
            for key, each in species.species.items()
        }
        ranked = sorted(
            (genome for group in groups.values() for genome in group), key=lambda g: -g.fitness
        )
        lift = BASE_FITNESS - min(ranked[-1].fitness, 0)
        worth = {}
        for key, each in species.species.items():
            group, stale = groups[key], generation - each.last_improved >= rules.drop_off_age
            mean = sum(genome.fitness for genome in group) / len(group) + lift
            worth[key] = mean * (STALE_FACTOR if stale else 1)
            if group[0].fitness > max(each.fitness_history, default=-math.inf):
                each.representative, each.fitness_history = group[0], [group[0].fitness]
                each.last_improved = generation
            if group[0] is ranked[0]:
                each.last_improved = generation

        # The champion's place is certain; places lost in rounding go to the fittest's species.
        places = {key: int(w / sum(worth.values()) * (pop_size - 1)) for key, w in worth.items()}
        for genome in ranked[: pop_size - sum(places.values())]:
            places[species.genome_to_species[genome.key]] += 1

        population: Population = {}
        for key, group in groups.items():
            kept = places[key] >= rules.least_size_for_elite or group[0] is ranked[0]
            parents = group[: int(rules.survival_threshold * len(group)) + 1]
            family = group[:kept] + [
                self._child(config, parents, lift, generation + 1)
                for _ in range(places[key] - kept)
            ]
            population |= {genome.key: genome for genome in family}
        return population

    def _child(
        self, config: neat.Config, parents: list[Genome], lift: float, generation: int
    ) -> Genome:
        if len(parents) == 1 or random.random() < self.reproduction_config.asexual_share:
            child = self.child_of(config, random.choice(parents))
        else:
            first, second = random.sample(parents, 2)
            share = (first.fitness + lift) / (first.fitness + second.fitness + 2 * lift)
            child = self.child_of(config)
            child.configure_union(first, second, share)
        child.mutate_at(config.genome_config, self.reproduction_config, generation)
        return child

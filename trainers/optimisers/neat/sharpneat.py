"""The thesis's NEAT: the rules and default rates of SharpNEAT 2, and of UnityNEAT's copy of it."""

import math
import random
from collections.abc import Sequence
from itertools import chain, product

import neat
import numpy as np
from neat.config import ConfigParameter, DefaultClassConfig
from neat.genome import DefaultGenomeConfig
from neat.graphs import creates_cycle

from jitcore.arrays import BoolArray, Float64Array, Int64Array
from trainers.optimisers.neat.gene_table import GeneTable
from trainers.optimisers.neat.genome import Genome, Key
from trainers.optimisers.neat.standard import Population, Reproduction, SpeciesSet

UNMATCHED_DISTANCE = 10.0
K_MEANS_ROUNDS = 5
BORROW_CHANCE = 0.1  # that a child also takes the weaker parent's unmatched genes
LINK_TRIES = 5
# A weight mutation jiggles 1, 2 or 3 weights, or redraws 1, 2 or 3, with these odds.
WEIGHT_ODDS = (0.5985, 0.2985, 0.0985, 0.015, 0.015, 0.015)
# In UnityNEAT it makes small steps, makes large ones, or redraws; to 1, 2 or 3 weights, or to each
# by chance.
UNITY_WEIGHT_ODDS = (*[0.455 / 4] * 4, *[0.454 / 4] * 4, 0.03, 0.03, 0.03, 0.001)
UNITY_SMALL_STEP, UNITY_CHANCE_EACH = 0.02, 0.02  # the step is a share of `weight_mutate_power`
SIMPLIFYING_ODDS = (0.6, 0.0, 0.0, 0.4)  # weights, add a node, add a link, delete a link
LEAST_SIMPLIFYING_GENERATIONS = 10


def round_by_chance(value: float) -> int:
    """Round up with a chance that is the fractional part."""
    return math.floor(value + random.random())


class SharpGenome(Genome):
    """A genome that starts sparse, and changes by one mutation at a time."""

    def configure_new(self, config: DefaultGenomeConfig) -> None:
        """Start with a share of the possible links, and at least one."""
        self.nodes = {key: self.create_node(config, key) for key in config.output_keys}
        possible = list(product(config.input_keys, config.output_keys))
        share = 1 if config.connection_fraction is None else config.connection_fraction
        for key in random.sample(possible, max(round_by_chance(share * len(possible)), 1)):
            self.add_link(config, key, _any_weight(config))

    def configure_crossover(
        self, first: Genome, second: Genome, config: DefaultGenomeConfig
    ) -> None:
        """Take the fitter parent's shape and, now and then, the other's extra links."""
        fitter, other = (first, second) if first.fitness > second.fitness else (second, first)
        self.configure_copy(fitter)
        borrows = random.random() < BORROW_CHANCE
        for key, link in other.connections.items():
            if key in fitter.connections:
                if random.random() < 0.5:
                    self.connections[key] = link
            elif borrows and self._allows(key, config):
                self.connections[key] = link
                self.nodes |= {k: other.nodes[k] for k in key if k >= 0}

    def mutate_once(self, config: DefaultGenomeConfig, odds: Sequence[float]) -> None:
        """Make one mutation, drawing again among the other kinds if one cannot be made."""
        kinds, left = [self._change_weights, self._split, self._link, self._unlink], list(odds)
        while any(left):
            kind = random.choices(range(len(kinds)), left)[0]
            if kinds[kind](config):
                return
            left[kind] = 0

    def _allows(self, key: tuple[int, int], config: DefaultGenomeConfig) -> bool:
        return not (config.feed_forward and creates_cycle(list(self.connections), key))

    def _change_weights(self, config: DefaultGenomeConfig) -> bool:
        redraws, extra = divmod(random.choices(range(len(WEIGHT_ODDS)), WEIGHT_ODDS)[0], 3)
        self._move(self._some_links(1 + extra), None if redraws else 1.0, config)
        return True

    def _some_links(self, count: int) -> list[Key]:
        return random.sample(list(self.connections), min(count, len(self.connections)))

    def _move(self, keys: list[Key], step: float | None, config: DefaultGenomeConfig) -> None:
        """Nudge some weights by a share of the usual power or, with no `step`, draw them afresh."""
        for key in keys:
            link = self.connections[key] = self.connections[key].copy()
            if step is None:
                link.weight = _any_weight(config)
            else:
                link.nudge(random.gauss(0, step * config.weight_mutate_power), config)

    def _split(self, config: DefaultGenomeConfig) -> bool:
        source, target = key = random.choice(list(self.connections))
        # The same split gives the same node in any genome, so that they can mate.
        tracker = config.innovation_tracker
        node = config.num_outputs + tracker.get_innovation_number(*key, "split")
        while node in self.nodes:
            node = config.num_outputs + tracker.get_innovation_number(node, node, "split again")
        self.nodes[node] = self.create_node(config, node)
        self.add_link(config, (source, node), self.connections.pop(key).weight)
        self.add_link(config, (node, target), config.weight_max_value)
        return True

    def _link(self, config: DefaultGenomeConfig) -> bool:
        sources = config.input_keys + [key for key in self.nodes if key >= config.num_outputs]
        for _ in range(LINK_TRIES):
            key = random.choice(sources), random.choice(list(self.nodes))
            if key not in self.connections and self._allows(key, config):
                self.add_link(config, key, _any_weight(config))
                return True
        return False

    def _unlink(self, config: DefaultGenomeConfig) -> bool:
        if len(self.connections) < 2:
            return False
        del self.connections[random.choice(list(self.connections))]
        used = {*chain.from_iterable(self.connections), *config.output_keys}
        self.nodes = {key: node for key, node in self.nodes.items() if key in used}
        return True


class UnityGenome(SharpGenome):
    """The same, with UnityNEAT's weight mutations, half of which are far larger."""

    def _change_weights(self, config: DefaultGenomeConfig) -> bool:
        (choice,) = random.choices(range(len(UNITY_WEIGHT_ODDS)), UNITY_WEIGHT_ODDS)
        kind, extra = divmod(choice, 4)
        if extra < 3:
            keys = self._some_links(1 + extra)
        else:
            keys = [key for key in self.connections if random.random() < UNITY_CHANCE_EACH]
        self._move(keys or self._some_links(1), (UNITY_SMALL_STEP, 1.0, None)[kind], config)
        return True


def _any_weight(config: DefaultGenomeConfig) -> float:
    return random.uniform(config.weight_min_value, config.weight_max_value)


class KMeansSpecies(SpeciesSet):
    """A fixed number of species, by k-means on the weights. Survivors seed the next centres."""

    @classmethod
    def parse_config(cls, values: dict[str, str]) -> DefaultClassConfig:
        """Read this scheme's keys of [DefaultSpeciesSet]."""
        return DefaultClassConfig(values, [ConfigParameter("species_count", int)])

    def speciate(self, config: neat.Config, population: Population, generation: int) -> None:
        """Run a few rounds of k-means, from where the survivors were."""
        genomes = list(population.values())
        weights = [link.weight for genome in genomes for link in genome.connections.values()]
        table = GeneTable([genome.connections for genome in genomes], [weights])
        keys = range(1, min(self.species_set_config.species_count, len(genomes)) + 1)
        homes = np.array([self.genome_to_species.get(genome.key, 0) for genome in genomes])
        if not homes.any():
            homes[random.sample(range(len(genomes)), len(keys))] = keys
        for _ in range(K_MEANS_ROUNDS):
            gaps = np.array([_gaps_to_centre(table, homes == key) for key in keys])
            before, homes = homes, gaps.argmin(axis=0) + 1
            _fill_empty(homes, gaps.min(axis=0), keys)
            if np.array_equal(before, homes):
                break
        self.settle(genomes, homes, generation)


def _gaps_to_centre(table: GeneTable, members: BoolArray) -> Float64Array:
    """Manhattan distances to the members' mean, in which a gene that some lack counts as 0."""
    if not members.any():
        return np.full(len(members), math.inf)
    entries = members[table.rows]
    columns = np.bincount(table.columns[entries], minlength=table.width).nonzero()[0]
    sums = np.bincount(table.columns[entries], table.traits[0][entries], table.width)
    shared, gaps = table.compare_with(columns, [sums[columns] / members.sum()], [math.inf])
    return np.asarray(gaps + UNMATCHED_DISTANCE * (table.sizes + len(columns) - 2 * shared))


def _fill_empty(homes: Int64Array, gaps: Float64Array, keys: range) -> None:
    """Give each empty species the genome farthest from its centre that can be spared."""
    sizes = np.bincount(homes, minlength=keys.stop)
    for key in keys:
        if not sizes[key]:
            outlier = np.where(sizes[homes] > 1, gaps, -1).argmax()
            sizes[homes[outlier]] -= 1
            homes[outlier], sizes[key] = key, 1


class SharpReproduction(Reproduction):
    """Offspring by species' mean fitness, parents by roulette, and complexity regulation."""

    @classmethod
    def parse_config(cls, values: dict[str, str]) -> DefaultClassConfig:
        """Read this scheme's keys of [DefaultReproduction]."""
        names = (
            "elite_share survival_threshold asexual_share interspecies_prob complexity_threshold"
        )
        return DefaultClassConfig(values, [ConfigParameter(name, float) for name in names.split()])

    def regulate(self, mean_connections: float, generation: int) -> bool:
        """Say whether this generation simplifies: absolute regulation (thesis, table 4.1)."""
        memory, threshold = self.memory, self.reproduction_config.complexity_threshold
        if "simplifying_since" not in memory:
            if mean_connections > threshold:
                memory["simplifying_since"] = generation
        elif (
            generation - memory["simplifying_since"] > LEAST_SIMPLIFYING_GENERATIONS
            and memory["mean_connections"] <= mean_connections < threshold
        ):
            del memory["simplifying_since"]
        memory["mean_connections"] = mean_connections
        return "simplifying_since" in memory

    def reproduce(
        self, config: neat.Config, species: SpeciesSet, pop_size: int, generation: int
    ) -> Population:
        """Give the next generation: each species' elite, and its children."""
        rules = self.reproduction_config
        groups = [  # the fittest first, and among equals the youngest
            sorted(each.members.values(), key=lambda g: (g.fitness, g.key), reverse=True)
            for each in species.species.values()
        ]
        everyone = list(chain.from_iterable(groups))
        sizes = [len(genome.connections) for genome in everyone]
        simplifying = self.regulate(sum(sizes) / len(sizes), generation)
        floor = min(0.0, *(genome.fitness for genome in everyone))
        best = max(range(len(groups)), key=lambda i: groups[i][0].fitness)
        means = [sum(g.fitness - floor for g in group) / len(group) for group in groups]
        pools = [
            group[: max(round_by_chance(rules.survival_threshold * len(group)), 1)]
            for group in groups
        ]
        population: Population = {}
        for i, places in enumerate(_share_out(means, pop_size, best)):
            elites = max(round_by_chance(rules.elite_share * len(groups[i])), i == best)
            survivors = groups[i][: min(elites, places)]
            children = [
                self._child(config, pools, i, floor, simplifying)
                for _ in range(places - len(survivors))
            ]
            population |= {genome.key: genome for genome in survivors + children}
        return population

    def _child(
        self,
        config: neat.Config,
        pools: list[list[Genome]],
        own: int,
        floor: float,
        simplifying: bool,
    ) -> Genome:
        rules, rates = self.reproduction_config, config.genome_config
        parent = _roulette(pools[own], floor)
        mates = []
        if not simplifying and random.random() >= rules.asexual_share:
            mates = [genome for genome in pools[own] if genome is not parent]
            if random.random() < rules.interspecies_prob:
                mates = [genome for pool in pools if pool is not pools[own] for genome in pool]
        if mates:
            child = self.child_of(config)
            child.configure_crossover(parent, _roulette(mates, floor), rates)
            return child
        child = self.child_of(config, parent)
        odds = rates.weight_mutate_rate, rates.node_add_prob, rates.conn_add_prob
        child.mutate_once(
            rates, SIMPLIFYING_ODDS if simplifying else (*odds, rates.conn_delete_prob)
        )
        return child


def _roulette(genomes: list[Genome], floor: float) -> Genome:
    odds = [genome.fitness - floor for genome in genomes]
    return random.choices(genomes, odds if any(odds) else None)[0]


def _share_out(means: list[float], places: int, best: int) -> list[int]:
    """Divide the places by mean fitness, rounding by chance. The best species keeps one."""
    odds = np.array(means) if any(means) else np.ones(len(means))
    edges = np.floor(np.cumsum(odds)[:-1] / odds.sum() * places + random.random()).clip(0, places)
    shares = np.diff(np.r_[0, edges, places]).astype(int)
    if not shares[best]:
        shares[shares.argmax()] -= 1
        shares[best] = 1
    return list(shares.tolist())

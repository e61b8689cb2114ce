"""The three schemes of breeding."""

import copy
import random

import neat
import numpy as np
import pytest
from neat.reporting import ReporterSet

from hyperneat import Network, NetworkBatch
from trainers import Problem
from trainers.optimisers.neat.breeder import Breeder
from trainers.optimisers.neat.config import build_config
from trainers.optimisers.neat.optimiser import Neat
from trainers.presets.breeding import merge_sections
from trainers.settings import resolve


def configure(breeding, population=30, inputs=3, outputs=2, **sections):
    merged = merge_sections(breeding, ("test", sections))
    return build_config(breeding, merged, population, inputs, outputs)


def run(breeder, generations, chance):
    for generation in range(generations):
        size = len(breeder.population)
        breeder.tell(chance.choice([-1.0, 0, 0, 0.5, 7], size).tolist(), generation)
        yield generation
        breeder.breed(generation)


def test_species_are_neat_pythons():
    keys = {"node_add_prob": 0.4, "enabled_mutate_rate": 0.1, "activation_mutate_rate": 0.1}
    keys |= {"activation_options": "sigmoid tanh relu"}
    config = configure(
        "neat-python", 60, DefaultGenome=keys, DefaultStagnation={"max_stagnation": 99}
    )
    breeder = Breeder(config, 0, [])
    theirs = neat.DefaultSpeciesSet(config.species_set_config, ReporterSet())
    for generation in run(breeder, 12, np.random.default_rng(0)):
        theirs.speciate(config, breeder.population, generation)
        assert breeder.species.genome_to_species == theirs.genome_to_species
    assert len(theirs.species) > 3


def test_crossover_has_neat_pythons_odds():
    config = configure("neat-python", 2)
    first, second = Breeder(config, 0, []).population.values()
    first.fitness, second.fitness, key = 1, 0, (-1, 0)
    second.connections[key].enabled = False
    del second.connections[-2, 0], first.connections[-3, 0]
    random.seed(0)
    shares = []
    for cross in (type(first).configure_crossover, neat.DefaultGenome.configure_crossover):
        children = [type(first)(i) for i in range(3000)]
        for child in children:
            cross(child, first, second, config.genome_config)
            assert child.connections.keys() == first.connections.keys()
        links, own = [child.connections[key] for child in children], first.connections[key].weight
        biases = [child.nodes[0].bias == first.nodes[0].bias for child in children]
        shares.append(
            np.mean([[c.enabled for c in links], [c.weight == own for c in links], biases], 1)
        )
    np.testing.assert_allclose(*shares, atol=0.04)


def test_unityneats_weight_mutations_have_its_odds():
    genome = {
        "initial_connection": "partial_direct 1",
        "weight_min_value": -500,
        "weight_max_value": 500,
    }
    config = configure("unityneat", 2, 10, 2, DefaultGenome=genome)
    parent, _ = Breeder(config, 0, []).population.values()
    for link in parent.connections.values():
        link.weight = 0.0
    random.seed(0)
    changes = []
    for i in range(6000):
        (child := type(parent)(i)).configure_copy(parent)
        child.mutate_once(config.genome_config, (1, 0, 0, 0))
        changes.append([abs(x.weight) for x in child.connections.values() if x.weight])
    first, counts = np.array([each[0] for each in changes]), np.bincount(list(map(len, changes)))
    # A large step is under 0.1 with chance 0.08, and a fresh weight is nearly always over 5.
    shares = np.histogram(first, [0, 0.1, 5, 500])[0] / len(first)
    assert shares == pytest.approx([0.455 + 0.08 * 0.454, 0.92 * 0.454, 0.091], abs=0.02)
    assert np.median(first[first < 0.1]) == pytest.approx(0.02 * 0.72, rel=0.1)
    assert counts[1:4] / len(first) == pytest.approx([0.472, 0.269, 0.259], abs=0.02)


def test_the_thesis_crossover_takes_the_fitter_parents_shape():
    config = configure("sharpneat", 2, DefaultGenome={"initial_connection": "partial_direct 1"})
    fitter, weaker = Breeder(config, 0, []).population.values()
    fitter.fitness, weaker.fitness = 1, 0
    del fitter.connections[-1, 0], weaker.connections[-2, 0]
    random.seed(0)
    children = [type(fitter)(i) for i in range(2000)]
    for child in children:
        child.configure_crossover(*random.sample([fitter, weaker], 2), config.genome_config)
    assert all((-2, 0) in child.connections for child in children)
    borrowed = np.mean([(-1, 0) in child.connections for child in children])
    own = np.mean([child.connections[-3, 0] is fitter.connections[-3, 0] for child in children])
    assert (borrowed, own) == pytest.approx((0.1, 0.5), abs=0.03)


@pytest.mark.parametrize("seed", range(200))
def test_odd_sizes_neither_crash_nor_drift(seed):
    chance = np.random.default_rng(seed)
    breeding, size = ("neat-python", "sharpneat", "gauci")[seed % 3], int(chance.integers(2, 40))
    sections = {"DefaultGenome": {"node_add_prob": 0.3, "conn_add_prob": 0.5}}
    if breeding == "neat-python":
        sections["DefaultSpeciesSet"] = {"compatibility_threshold": chance.choice([0, 0.3, 1, 3])}
        sections["DefaultStagnation"] = {"max_stagnation": 2, "species_elitism": seed % 2}
        sections["DefaultReproduction"] = {
            "elitism": min(chance.integers(4), size),
            "min_species_size": min(chance.integers(1, 5), size),
        }
    else:
        sections["DefaultSpeciesSet"] = {"species_count": chance.integers(1, 50)}
    config = configure(breeding, size, **sections)
    breeder = Breeder(config, seed, [])
    for _ in run(breeder, 12, chance):
        assert len(breeder.population) == size
        assert sum(len(each.members) for each in breeder.species.species.values()) == size
        for genome in breeder.population.values():
            Network.from_genome(genome, config.genome_config)  # raises on a loop


@pytest.mark.parametrize("breeding", ["neat-python", "sharpneat", "unityneat", "gauci"])
def test_breeding_never_changes_a_parent(breeding):
    breeder = Breeder(configure(breeding, DefaultGenome={"node_add_prob": 0.5}), 0, [])
    parents = []
    for _ in run(breeder, 8, np.random.default_rng(0)):
        assert all(str(genome).partition("Nodes")[2] == text for genome, text in parents)
        parents = [(g, str(g).partition("Nodes")[2]) for g in breeder.population.values()]


def thesis_config():
    settings = resolve("neat", "any", "thesis")
    return build_config(settings.breeding, settings.neat, 100, 8, 2)


def test_the_thesis_classes_plug_into_a_plain_population():
    config = thesis_config()
    population = neat.Population(config, seed=0)
    assert {len(genome.connections) for genome in population.population.values()} == {1}

    def evaluate(genomes, config):
        for _, genome in genomes:
            genome.fitness = sum(
                neat.nn.FeedForwardNetwork.create(genome, config).activate([1] * 8)
            )

    assert population.run(evaluate, 30).fitness > 1.99
    assert len(population.species.species) == 10
    assert config.genome_config.activation_defs.get("thesis_sigmoid")(1) == pytest.approx(0.992608)


def test_k_means_finds_clear_clusters():
    config = configure("sharpneat", 30, inputs=3, outputs=1, DefaultSpeciesSet={"species_count": 3})
    breeder = Breeder(config, 0, [])
    breeder.tell([0.0] * 30, 0)
    groups = [
        {next(iter(g.connections)) for g in s.members.values()}
        for s in breeder.species.species.values()
    ]
    assert sorted(map(len, groups)) == [1, 1, 1]


def test_both_phases_of_regulation():
    reproduction = Breeder(thesis_config(), 0, [])._reproduction
    means = [20, 21, 22] + [20] * 10 + [19, 18, 22, 21.5, 20, 20, 20, 21.1]
    phases = [reproduction.regulate(mean, generation) for generation, mean in enumerate(means)]
    # It starts above 21, lasts over 10 generations, and ends once below 21 and no longer falling.
    assert phases == [False] * 2 + [True] * 16 + [False] * 2 + [True]


def test_simplifying_removes_connections_and_adds_none():
    genome = {"initial_connection": "full_direct"}
    breeder = Breeder(configure("sharpneat", 50, 12, 2, DefaultGenome=genome), 0, [])
    sizes = [
        [len(each.connections) for each in breeder.population.values()]
        for _ in run(breeder, 11, np.random.default_rng(0))
    ]
    assert np.max(sizes) == 24
    assert np.mean(sizes[-1]) < 22.5


def test_gaucis_distance_and_union():
    from trainers.optimisers.neat.gauci import _distances

    config = configure("gauci", 2, inputs=2, outputs=1)
    first, second = Breeder(config, 0, []).population.values()
    gap = np.mean(
        [abs(first.connections[k].weight - second.connections[k].weight) for k in first.connections]
    )
    for genome, keys in ((first, [(-1, 5), (5, 0)]), (second, [(-2, 6)])):
        for key in keys:
            genome.add_link(config.genome_config, key, 1.0)
    # Two disjoint genes, and sizes that differ by one, at 2 each.
    assert _distances([first, second], config.genome_config)(0) == pytest.approx([0, 6 + gap])
    child = copy.copy(first)
    child.configure_union(first, second, 0.5)
    assert child.connections.keys() == first.connections.keys() | second.connections.keys()


@pytest.mark.parametrize("inputs", [3, 300])
def test_the_default_presets_outputs_start_alike_whatever_their_fan_in(inputs):
    networks = Neat(Problem(inputs, 2, resolve("neat", "any"))).ask()
    seen = np.random.default_rng(0).normal(size=(len(networks) * 10, inputs))
    outputs = NetworkBatch(networks, 10)(seen, np.ones(len(seen), bool))
    assert 0.1 < (np.abs(outputs) > 0.99).mean() < 0.25


def test_a_whole_file_keeps_the_response_that_it_states(pytestconfig):
    settings = resolve("neat", "any", config=pytestconfig.rootpath / "examples/plain_neat.ini")
    networks = Neat(Problem(3, 2, settings)).ask()
    assert {node.response for network in networks for node in network.nodes} == {1}

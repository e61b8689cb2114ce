"""Presets and neat-python files, as people write them."""

import tomllib

import pytest
from run_files import BRIEF, TRACK1

from trainers import train
from trainers.presets import PRESETS
from trainers.settings import resolve


def test_a_whole_neat_python_file_and_a_partial_one(tmp_path):
    sections = resolve("neat", TRACK1).neat
    sections["NEAT"] |= {"pop_size": 33, "seed": 5, "fitness_threshold": 3.9}
    lines = [
        f"[{name}]\r\n" + "".join(f"  {k} = {v}  # é\r\n" for k, v in keys.items())
        for name, keys in sections.items()
    ]
    (tmp_path / "whole.ini").write_bytes("".join(lines).encode("utf-8-sig"))
    settings = resolve("neat", TRACK1, config=tmp_path / "whole.ini")
    assert (settings.population, settings.seed) == (33, 5)
    assert resolve("neat", TRACK1, None, tmp_path / "whole.ini", {"population": 9}).population == 9

    (tmp_path / "part.ini").write_text(
        "[DefaultGenome]\nfeed_forward = False\nactivation_default = tanh"
    )
    network = train(TRACK1, config=tmp_path / "part.ini", **BRIEF).network
    assert (network.recurrent, network.nodes[0].activation) == (True, "tanh")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[DefaultGenome]\nconn_add_prb = 1",
            "my.ini: unknown key .* did you mean 'conn_add_prob'",
        ),
        ("[DefaultGenom]\nconn_add_prob = 1", "did you mean 'DefaultGenome'"),
        ("[DefaultGenome]\nconn_add_prob = 0,5", "conn_add_prob must be a number"),
        ("[DefaultGenome]\nconn_add_prob = 5", "from 0 to 1"),
        ("[DefaultGenome]\nactivation_options = sigmod", "did you mean 'sigmoid'"),
        ("[DefaultGenome]\ninitial_connection = ful_direct", "did you mean 'full_direct'"),
        ("conn_add_prob = 1", "no section headers"),
        ("\n", "it is empty"),
    ],
)
def test_mistakes_in_a_neat_python_file(text, message, tmp_path):
    (tmp_path / "my.ini").write_text(text)
    with pytest.raises(ValueError, match=message):
        train(TRACK1, config=tmp_path / "my.ini")


def test_a_preset_as_an_editor_saves_it(tmp_path):
    text = 'extends = "thesis" # é\r\nrho = 1\r\n[neat.DefaultSpeciesSet]\r\nspecies_count = 4\r\n'
    (tmp_path / "my preset.toml").write_bytes(text.encode("utf-8-sig"))
    settings = resolve("neat", TRACK1, tmp_path / "my preset.toml")
    assert (settings.rho, settings.bias_input) == (1, True)
    assert settings.neat["DefaultSpeciesSet"] == {"species_count": 4}


@pytest.mark.parametrize("path", sorted(PRESETS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_preset_resolves(path):
    trainer = tomllib.loads(path.read_text())["trainer"]
    assert (resolve(trainer, TRACK1, path.stem).substrate is None) == (trainer != "hyperneat")


@pytest.mark.parametrize(
    ("preset", "text", "message"),
    [
        (None, "[DefaultGenome]\ntime_constant_init_mean = 0.1", "keys are for a CTRNN"),
        (None, "[NEAT]\nfitness_threshold = 3", "use --target"),
        ("thesis", "[DefaultGenome]\nbias_mutate_rate = 0.9", "does not read bias_mutate_rate"),
    ],
)
def test_keys_that_have_no_effect_are_named(preset, text, message, tmp_path):
    (tmp_path / "my.ini").write_text(text)
    with pytest.warns(UserWarning, match=message):
        resolve("neat", TRACK1, preset, tmp_path / "my.ini")


def test_a_flag_replaces_a_files_population_and_a_warning_takes_one_line(command, tmp_path):
    text = "[NEAT]\npop_size = 0\n[DefaultGenome]\nnum_hidden = 1\ninitial_connection = full"
    (tmp_path / "my.ini").write_text(text)
    train = "trainers.neat --env toys:Walk --config my.ini --generations 2 --workers 1 --out run"
    assert "population: Expected" in command(train, fails=True)
    command(f"{train} --population 100")
    assert [line for line in command.errors.splitlines() if "initial_connection" in line] == [
        "warning: with hidden nodes, initial_connection = full means full_nodirect"
    ]
    assert tomllib.loads((tmp_path / "run" / "settings.toml").read_text())["population"] == 100


def test_a_flag_at_its_default_still_overrides_the_preset(command, tmp_path):
    train = "trainers.hyperneat --env RiverCrossing-Landscape --population=5 --generations 1"
    train += " --hidden 0 0 1 0 --bias-at 0 1"
    command(f"{train} --episodes 3 --validation_episodes 1 --squash --out run")
    stored = tomllib.loads((tmp_path / "run" / "settings.toml").read_text())
    assert (stored["population"], stored["episodes"], stored["validation_episodes"]) == (5, 3, 1)
    assert (stored["substrate"]["squash"], stored["substrate"]["input_gain"]) == (True, 1000)
    assert (stored["substrate"]["hidden"], stored["substrate"]["bias_at"]) == (
        [[[0, 0], [1, 0]]],
        [0, 1],
    )


def test_hidden_nodes_as_the_manual_writes_them(tmp_path):
    (tmp_path / "my.toml").write_text("[substrate]\nhidden = [[-1, 0], [1, 0]]")
    substrate = resolve("hyperneat", TRACK1, tmp_path / "my.toml").substrate
    assert substrate.hidden == (((-1, 0), (1, 0)),)


@pytest.mark.parametrize(
    ("env", "keys", "message"),
    [
        (TRACK1, {"cluster": "big"}, "unknown key 'cluster'; there are population, "),
        (TRACK1, {"trainer": "hyper"}, "unknown trainer 'hyper'; did you mean 'hyperneat'"),
        (TRACK1, {"config": {"NEAT": {}}}, "expected the path .* neat="),
        ("MiniGrid-Empty-5x5-v0", {}, "'MiniGrid-Empty-5x5-v0'; an id from another package"),
    ],
)
def test_a_suggestion_comes_only_when_it_is_near(env, keys, message):
    with pytest.raises(ValueError, match=message):
        train(env, **keys)


def test_a_variant_may_play_another_id():
    variants = [{"env-id": "CollectiveDrive-Bottleneck", "cars": 2}, {"cars": 1}]
    options = {"population": 6, "generations": 1, "episodes": 1, "validation_episodes": 1}
    rules = {"seconds": 1, "stuck_seconds": 0}
    champion = train("CollectiveDrive-Track1", variants=variants, env_args=rules, **options)
    assert champion.history[0]["agent_steps"] == 6 * 10 * (1 + 4)
    assert champion.metadata.rules_version == 1  # Track1's, and not the bottleneck's
    with pytest.raises(ValueError, match="variants: they need networks of different sizes"):
        train("CartPole-v1", variants=[{}, {"env-id": "Acrobot-v1"}], **options)


def test_an_unknown_id_is_refused_at_once_though_no_variant_plays_it(tmp_path):
    variants = [{"env-id": "CollectiveDrive-Track1"}]
    with pytest.raises(ValueError, match="Junktion"):
        train("CollectiveDrive-Junktion", variants=variants, generations=1, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()

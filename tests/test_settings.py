"""Presets and neat-python files, as people write them."""

import tomllib

import pytest
from test_training import BRIEF, TRACK1

from trainers import train
from trainers.settings import PRESETS, resolve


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
    assert (resolve(trainer, TRACK1, path.stem).substrate is None) == (trainer == "neat")

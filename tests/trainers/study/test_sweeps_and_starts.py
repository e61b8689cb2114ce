"""Sweeps over settings, counts of successes, and conditions that start from others."""

import csv
import shutil

import pytest

from trainers import load_champion, score
from trainers.study.figures import draw
from trainers.study.running import run_study

HEAD = """title = "T"
runs = 2
env = "toys:Walk"
settings = { population = 6, generations = 2, validation_episodes = 2 }
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "study.toml").write_text(HEAD + text)
        return str(tmp_path / "study.toml")

    return write


def test_a_sweep_is_a_condition_at_each_point(write, tmp_path):
    path = write("""
    condition = [
        { name = "a", sweep = { population = [4, 5], env_args.pay = [0.01, 2] } },
        { name = "b", settings = { env_args = { pay = 0.01 } } },
    ]
    comparison = [{ title = "C", conditions = ["a"], than = ["b"], success = 1 }]
    figure = [{ title = "F", kind = "lines", by = "env_args.pay", success = 1 }]
    """)
    results = run_study(path, tmp_path / "out", workers=1, format="svg")
    (run, _) = results.runs["a, population = 5, env_args.pay = 2"]
    assert (run.job.settings.population, run.job.settings.env_args) == (5, {"pay": 2})
    with (tmp_path / "out/runs.csv").open() as file:
        assert [row["population"] for row in csv.DictReader(file)] == [*"44445555", "", ""]
    with (tmp_path / "out/comparisons.csv").open() as file:
        found = [(row["test"], row["effect"]) for row in csv.DictReader(file)]
    assert found == [("fisher", "0"), ("fisher", "1")] * 2
    figure = draw(results, results.study.figure[0])
    lines = [container.lines[0].get_ydata().tolist() for container in figure.axes[0].containers]
    assert lines == [[0, 1], [0, 1], [0, 0]]
    assert figure.legends[0].texts[1].get_text() == "a, population = 5"
    assert (tmp_path / "out/figure-1.svg").exists()


def test_a_condition_starts_from_anothers_run_of_the_same_seed(write, tmp_path):
    text = """condition = [
        { name = "easy", preset = "thesis", settings = { rho = 0.5 } },
        { name = "hard", init = "easy", trainer = "cmaes", settings = { env_args = { pay = 2 } } },
        { name = "shipped", init = "driving", env = "CollectiveDrive-Track1", runs = 1 },
    ]"""
    results = run_study(write(text), tmp_path / "out", workers=1)
    assert not results.failures
    for easy, hard in zip(results.runs["easy"], results.runs["hard"], strict=True):
        assert (
            load_champion(hard.folder / "init.json").network == load_champion(easy.folder).network
        )
        assert load_champion(hard.folder).metadata.bias_input
    start = load_champion(results.runs["shipped"][0].folder / "init.json")
    assert start.network == load_champion("driving").network

    for run in results.runs["easy"]:
        shutil.rmtree(run.folder)
    with pytest.raises(ValueError, match=r"for 'hard' .* init\.settings\.rho"):
        run_study(write(text.replace("0.5", "0.6")), tmp_path / "out")


def test_a_run_whose_start_failed_says_so(write, tmp_path):
    path = write("""condition = [{ name = "a", trainer = "cmaes", settings = { population = 2 } },
        { name = "b", init = "a" }, { name = "c", init = "b" }]""")
    errors = [error for _, error in run_study(path, tmp_path / "out", runs=1).failures]
    assert errors[1:] == [f"it starts from a run of {name!r} that failed" for name in "ab"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('condition = [{ name = "a", sweep = { rho = 0.5 } }]', "sweep.rho: expected a list"),
        ('condition = [{ name = "a", sweep = { seed = [1, 2] } }]', "give `seed` at the top"),
        ('condition = [{ name = "a", sweep = { rho = [1, 1] } }]', "already taken"),
        ('condition = [{ name = "a", sweep = { roh = [1] } }]', "did you mean 'rho'"),
        ('condition = [{ name = "a", init = "b" }, { name = "b" }]', "no earlier condition"),
        ('condition = [{ name = "a" }, { name = "b", init = "a", runs = 3 }]', "more runs than"),
        (
            'condition = [{ name = "a" }]\ncomparison = [{ title = "", test = "fisher" }]',
            "together",
        ),
        (
            'condition = [{ name = "a" }]\nclaim = [{ text = "", check = "same", success = 1 }]',
            "'higher' or 'between'",
        ),
    ],
)
def test_what_it_refuses(write, tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        run_study(write(text), tmp_path / "out")


def test_numbers_of_the_info_are_measures(write, tmp_path):
    text = """condition = [{ name = "a", env = "CollectiveDrive-Track1" }]
    evaluation = [{ name = "hard", envs = ["CollectiveDrive-Track3-Hard"], episodes = 5 }]
    figure = [{ title = "", measure = "crash_rate" }, { title = "", measure = "hard.seconds" }]
    """
    results = run_study(write(text), tmp_path / "out", workers=1)
    folders = [run.folder for run in results.runs["a"]]
    crashes = [score(x, episodes=2).last_info["crash_rate"].mean() for x in folders]
    hard = [score(x, "CollectiveDrive-Track3-Hard", episodes=5) for x in folders]
    own, elsewhere = (results.values(figure, "a") for figure in results.study.figure)
    assert own == pytest.approx(crashes)
    assert elsewhere == pytest.approx([each.last_info["seconds"].mean() for each in hard])
    for right, wrong in ("crash_rate", "crashrate"), ("seconds", "second"):
        with pytest.raises(ValueError, match=f"did you mean '{right}'"):
            run_study(write(text.replace(right, wrong)), tmp_path / "out")

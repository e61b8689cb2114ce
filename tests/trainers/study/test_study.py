"""Studies: statistics, reports, resuming, dead workers and a real Dask cluster."""

import csv
import tempfile
import threading
import time

import pytest

from trainers import score, train
from trainers.presets import Presets
from trainers.study.design import STUDIES, read_study
from trainers.study.planning import Request, plan
from trainers.study.running import run_study

NASTY = "=1+1 <script>alert(1)</script> $\\\\oops$ ../é"
STUDY = f"""
title = "<i>Title</i>"
runs = 3
env = "CollectiveDrive-Custom"
preset = "thesis"

[[condition]]
name = "{NASTY}"
settings = {{ population = 20, generations = 4, env_args = {{ track = "road.toml" }} }}

[[condition]]
name = "novelty"
[condition.settings]
population = 20
generations = 4
search = "novelty"
env_args = {{ track = "road.toml" }}

[[evaluation]]
name = "test"
envs = ["CollectiveDrive-Track2-Easy", "CollectiveDrive-Track3-Easy"]
grid = {{ cars = [1, 3] }}
episodes = 2

[[claim]]
text = "<u>They differ</u>"
check = "higher"
measure = "test"
than = ["novelty"]

[[comparison]]
title = "By cars"
measure = "test"
by = "cars"
""" + "".join(
    f'[[figure]]\ntitle = "A figure"\n{keys}\n'
    for keys in (
        'kind = "curves"',
        'kind = "heat_maps"',
        'kind = "networks"',
        "",
        'measure = "test"\nby = "env"',
    )
)
BY_CARS = 'measure = "test"\nby = "cars"'


@pytest.fixture
def study(tmp_path):
    (tmp_path / "road.toml").write_text("[[route]]\npoints = [[0, 0], [200, 20], [400, 0]]")
    (tmp_path / "study.toml").write_bytes(STUDY.replace("\n", "\r\n").encode("utf-8-sig"))
    return tmp_path / "study.toml"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return [{k: v for k, v in row.items() if k != "seconds"} for row in csv.DictReader(file)]


def test_a_study_reports_resumes_and_never_mixes(study, tmp_path):
    out = tmp_path / "out"
    run_study(str(study), out, runs=2)
    first = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/result.json")}
    results = run_study(str(study), out)
    assert len(first) == 4
    assert all(path.stat().st_mtime_ns == then for path, then in first.items())
    assert len(results.values(results.study.claim[0], "novelty")) == 3  # runs, not trials

    page = (out / "report.html").read_text(encoding="utf-8")
    assert not any(tag in page for tag in ("<script>", "<i>", "<u>", 'src="http'))
    assert page.count("data:image/png;base64") == 5
    evaluations = rows(out / "evaluations.csv")
    assert len(evaluations) == 2 * 3 * 2 * 2
    assert evaluations[0]["condition"].startswith("'=1+1")
    assert len(rows(out / "comparisons.csv")) == 2

    (tmp_path / "road.toml").write_text("[[route]]\npoints = [[0, 0], [400, 0]]")
    with pytest.raises(ValueError, match="from other settings"):
        run_study(str(study), out)


def toy_study(path, **arguments):
    keys = ", ".join(f"{key} = '{value}'" for key, value in arguments.items())
    settings = "population = 5, generations = 2, validation_episodes = 2"
    path.write_text(
        'title = "Toy"\nruns = 2\nenv = "toys:Counting"\n'
        f'[[condition]]\nname = "sound"\nsettings = {{ {settings} }}\n'
        f'[[condition]]\nname = "frail"\nsettings = {{ {settings}, env_args = {{ {keys} }} }}\n'
    )
    return str(path)


def test_a_dead_workers_run_is_tried_again_and_leaves_no_scratch_files(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)
    results = run_study(
        toy_study(tmp_path / "s.toml", dies_once=tmp_path / "died"), tmp_path / "out"
    )
    assert (tmp_path / "died").exists()
    assert [row["status"] for row in rows(tmp_path / "out" / "runs.csv")] == ["finished"] * 4
    assert not results.failures
    assert not list(scratch.iterdir())


def test_a_failed_run_shows_in_the_report_and_is_tried_next_time(tmp_path):
    (tmp_path / "fault").mkdir()
    name, out = toy_study(tmp_path / "s.toml", fails_if=tmp_path / "fault"), tmp_path / "out"
    assert len(run_study(name, out).failures) == 2
    assert "frail, run 1: RuntimeError: &lt;b&gt;broken" in (out / "report.html").read_text()
    (tmp_path / "fault").rmdir()
    assert not run_study(name, out).failures


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(study, tmp_path):
    from distributed import LocalCluster

    run_study(str(study), tmp_path / "local", generations=20)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=tmp_path, **options
    ) as cluster:
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 120
            while (
                not list(tmp_path.glob("dask/runs/*/result.json")) and time.monotonic() < deadline
            ):
                time.sleep(0.01)
            for nanny in cluster.workers.values():
                if not killed and cluster.scheduler.workers[nanny.worker_address].processing:
                    killed.append(nanny.pid)
                    nanny.process.process._process.kill()

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        run_study(
            str(study), tmp_path / "dask", generations=20, scheduler=cluster.scheduler_address
        )
        killer.join()
    assert killed
    for name in ("runs", "history", "evaluations", "claims"):
        assert rows(tmp_path / "dask" / f"{name}.csv") == rows(tmp_path / "local" / f"{name}.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "episodes = 2",
            "episode = 2",
            r"evaluation\[0\]: unknown key 'episode'; did you mean 'episodes'",
        ),
        ('than = ["novelty"]', 'than = ["novelti"]', "did you mean 'novelty'"),
        ('by = "cars"', 'by = "car"', "did you mean 'cars'"),
        ("cars = [1, 3]", "cars = [1, 30]", "cars: Expected"),
        ('search = "novelty"', 'serch = "novelty"', "condition 'novelty': unknown key 'serch'"),
        ('name = "test"', 'name = "connections"', "already taken"),
        ('search = "novelty"', "seed = 4", "give `seed` at the top"),
        ('by = "cars"', "where = { cars = 2 }", "no row has cars = 2; there are 1, 3"),
        ('by = "cars"', 'where = { env = "CollectiveDrive-Track2" }', "did you mean .*Track2-Easy"),
        ('check = "higher"', 'check = "between"', "needs `low` or `high`"),
        ('check = "higher"', 'check = "ratio"\nlow = 2\nhigh = 1', "must not be above"),
        ('check = "higher"', 'check = "same"\nlow = -0.1', "takes no `low` or `high`"),
        ('check = "higher"', 'check = "higher"\nmargin = 0.1', "takes no `margin`"),
        ('by = "cars"', "generations = [1, 2]", "goes with the measure 'training_return'"),
        (BY_CARS, 'measure = "training_return"\ngenerations = [3, 2]', "first and then the last"),
        (BY_CARS, 'measure = "training_return"\ngenerations = [3, 5]', "has only 4"),
        ('by = "env"', 'by = "env"\nfittest = true', "needs the kind 'lines'"),
    ],
)
def test_mistakes_show_before_any_run(study, tmp_path, old, new, message):
    study.write_text(STUDY.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        run_study(str(study), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_built_in_study_plans(path):
    design, _ = read_study(path.stem)
    jobs = plan(Request(design, STUDIES, STUDIES, Presets.current())).jobs
    assert len({job.folder for job in jobs}) == len(jobs) >= 2 * len(design.condition)


def write_study(path, text, settings="population = 10, generations = 3, validation_episodes = 4"):
    path.write_text(f'title = "T"\nsettings = {{ {settings} }}\n{text}')
    return str(path)


def test_an_evaluation_and_its_policies_play_the_task_that_was_trained(tmp_path):
    text = """runs = 1
    env = "CollectiveDrive-Track1"
    [[condition]]
    name = "short"
    settings = { search = "novelty", env_args = { seconds = 12, reward = "dense" } }
    [[evaluation]]
    name = "own"
    episodes = 4
    policies = ["toys:full_throttle"]
    [[claim]]
    text = "By the default measure"
    check = "every_run_between"
    low = 0
    """
    results = run_study(write_study(tmp_path / "s.toml", text), tmp_path / "out")
    run, task = results.runs["short"][0], {"env_args": {"seconds": 12}, "episodes": 4}
    expected = [
        score(x, "CollectiveDrive-Track1", **task).mean_return
        for x in (run.folder, "toys:full_throttle")
    ]
    found = rows(tmp_path / "out" / "evaluations.csv")
    assert [float(row["mean_return"]) for row in found] == expected
    assert [row["env_args"] for row in found] == ['{"seconds":12}'] * 2
    assert results.values(results.study.claim[0], "short") == pytest.approx(expected[:1])
    assert run.fact("final_return") != pytest.approx(expected[0])


def test_a_module_beside_the_study_is_found_and_an_edit_to_it_refused(command, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "mine.py").write_text("import toys\ndef make(): return toys.Walk(pay=1)")
    write_study(home / "s.toml", 'env = "mine:make"\n[[condition]]\nname = "a"')
    command("trainers.study home/s.toml --runs 1")
    (home / "mine.py").write_text("import toys\ndef make(): return toys.Walk(pay=100)")
    assert "a change to the module mine" in command(
        "trainers.study home/s.toml --runs 2", fails=True
    )
    assert len(list(tmp_path.glob("runs/s/runs/*"))) == 1


def test_a_run_that_was_edited_or_extended_is_refused(tmp_path):
    name = write_study(
        tmp_path / "s.toml", 'runs = 1\nenv = "toys:Walk"\n[[condition]]\nname = "a"'
    )
    history = run_study(name, tmp_path / "out").runs["a"][0].folder / "history.csv"
    header, *lines = history.read_text().splitlines(keepends=True)
    history.write_text("".join([header, *reversed(lines)]))
    with pytest.raises(ValueError, match=r"history\.csv has changed"):
        run_study(name, tmp_path / "out")
    history.write_text("".join([header, *lines]))
    run_study(name, tmp_path / "out")
    settings = {"population": 10, "generations": 4, "validation_episodes": 4, "workers": 1}
    train("toys:Walk", out=history.parent, resume=True, **settings)
    with pytest.raises(ValueError, match=r"history\.csv has changed"):
        run_study(name, tmp_path / "out")


def test_a_folder_with_the_users_own_runs_is_not_a_studys(study, tmp_path):
    (tmp_path / "runs" / "first").mkdir(parents=True)
    (tmp_path / "runs" / "first" / "result.json").write_text("{}")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(ValueError, match="holds other files"):
        run_study(str(study), tmp_path)
    assert set(tmp_path.rglob("*")) == before


def test_snapshots_after_an_early_end_hold_the_last_generation(tmp_path):
    text = 'runs = 1\nenv = "toys:Walk"\n[[condition]]\nname = "a"\n'
    text += '[[evaluation]]\nname = "e"\nsnapshots = 2'
    name = write_study(tmp_path / "s.toml", text, "generations = 50, target = 9")
    (run,) = run_study(name, tmp_path / "out").runs["a"]
    assert len(run.history) < 25
    assert [row["generation"] for row in run.rows] == [25, 50]
    assert run.rows[0]["mean_return"] == run.rows[1]["mean_return"] > 8
    assert run.fact("generations_to", reach=11) == 50


def test_an_environment_that_exits_is_a_failed_run(command, tmp_path):
    text = 'runs = 1\nenv = "toys:Faulty"\n[[condition]]\nname = "a"'
    write_study(tmp_path / "s.toml", text, 'env_args = { how = "exit" }')
    assert "1 of the runs failed" in command("trainers.study s.toml", fails=True)
    assert "toys.py&#34;, line" in (tmp_path / "runs" / "s" / "report.html").read_text()


def test_a_reduced_run_says_so_first_and_judges_no_claim(command, tmp_path):
    lines = command("trainers.study driving-thesis --runs 2 --generations 1 --out out").splitlines()
    assert lines[0].startswith("This is a reduced run, with 2 runs of each condition and 1 gen")
    assert {row["verdict"] for row in rows(tmp_path / "out" / "claims.csv")} == {"not judged"}
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.partition("</h1>")[2].split(">")[2].startswith("This is a reduced run")


def test_perfect_scores_do_not_differ_by_their_rounding(tmp_path):
    (tmp_path / "road.toml").write_text("[[route]]\npoints = [[0, 0], [200, 0]]")
    text = """runs = 5
    env = "CollectiveDrive-Custom"
    condition = [
        { name = "one", settings = { env_args = { cars = 1 } } },
        { name = "five", settings = { env_args = { cars = 5 } } },
    ]
    claim = [
        { text = "", check = "higher", than = ["one"], measure = "final_return" },
        { text = "", check = "between", low = 0.9, high = 1, measure = "final_return" },
    ]
    """
    settings = 'population = 30, generations = 6, env_args = { track = "road.toml", seconds = 20 }'
    results = run_study(write_study(tmp_path / "s.toml", text, settings), tmp_path / "out")
    assert results.runs["five"][0].history["best_return"][-1] > 1  # the rounding is there
    assert [row["verdict"] for row in rows(tmp_path / "out" / "claims.csv")] == [
        "not shown",
        "holds",
    ]

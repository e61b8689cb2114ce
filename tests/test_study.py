"""Studies: statistics, reports, resuming, dead workers and a real Dask cluster."""

import csv
import tempfile
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from trainers.study.design import STUDIES, Claim, read_study
from trainers.study.jobs import plan
from trainers.study.running import run_study
from trainers.study.statistics import holm, judge, two_sample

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
        ("episodes = 2", "episode = 2", r"evaluation\[0\].episode'; did you mean 'episodes'"),
        ('than = ["novelty"]', 'than = ["novelti"]', "did you mean 'novelty'"),
        ('by = "cars"', 'by = "car"', "did you mean 'cars'"),
        ("cars = [1, 3]", "cars = [1, 30]", "cars: Expected"),
        ('search = "novelty"', 'serch = "novelty"', "condition 'novelty': unknown key 'serch'"),
        ('name = "test"', 'name = "connections"', "already taken"),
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
    jobs = plan(design, STUDIES, None, None)
    assert len({job.folder for job in jobs}) == len(jobs) >= 2 * len(design.condition)


def test_statistics_by_hand():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    high, low = np.array([4.0, 5, 6]), np.array([1.0, 2, 3])
    assert two_sample("mann-whitney", high, low) == pytest.approx((1, 0.1))
    assert two_sample("t-test", low, high) == pytest.approx((-3, stats.ttest_ind(low, high).pvalue))
    assert two_sample("t-test", np.ones(3), np.ones(3)) == (0, 1)


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"check": "higher", "than": ("low",)}, "holds"),
        ({"check": "higher", "than": ("low", "near")}, "not shown"),
        ({"check": "higher", "than": ("high",)}, "does not hold"),
        ({"check": "higher", "than": ("one",)}, "too few runs"),
        ({"check": "same", "than": ("near",)}, "holds"),
        ({"check": "same", "than": ("low",)}, "does not hold"),
        ({"check": "between", "low": 30, "high": 35}, "holds"),
        ({"check": "between", "low": 35}, "not shown"),
        ({"check": "between", "low": 40}, "does not hold"),
        ({"check": "ratio", "than": ("low",), "low": 2, "high": 3}, "holds"),
        ({"check": "every_run_between", "low": 31}, "does not hold"),
        ({"check": "every_run_below", "than": ("one",)}, "holds"),
    ],
)
def test_verdicts_follow_the_data(keys, verdict):
    base = np.arange(10.0)
    data = {
        "ours": base + 30,
        "near": base + 30.5,
        "low": base + 10,
        "high": base + 50,
        "one": base[:1] + 40,
    }
    results = SimpleNamespace(
        names=lambda claim: claim.conditions,
        values=lambda claim, name, level=None: data[name],
        levels=lambda claim, by: [{}],
    )
    claim = replace(Claim(text="", check="same", conditions=("ours",)), **keys)
    assert judge(results, claim).verdict == verdict

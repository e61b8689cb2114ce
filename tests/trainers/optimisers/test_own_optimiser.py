"""The seam between the loop and an optimiser, with optimisers that are not NEAT."""

import msgspec
import numpy as np
import pytest
import toys
from optimisers import Climber
from run_files import BRIEF, SMALL, TRACK1, contents

from trainers import score, train
from trainers.runs.state import from_json, to_json
from trainers.study.running import run_study


@pytest.mark.parametrize("changes", [{}, {"search": "hybrid"}, {"substrate": {"bias_at": [0, 0]}}])
def test_it_resumes_exactly_with_its_own_columns_and_logs(tmp_path, changes):
    settings = BRIEF | changes | {"trainer": Climber, "optimiser_args": {"step": 0.4}}
    train(TRACK1, out=tmp_path / "whole", **settings)
    for generations in (1, 3, 6):
        train(
            TRACK1, out=tmp_path / "broken", resume=True, **settings | {"generations": generations}
        )
    files = contents(tmp_path / "whole")
    assert contents(tmp_path / "broken") == files
    assert files["history.csv"][0][3] == b"best_yet"
    assert files["steps.txt"].split() == [b"%d" % i for i in range(6)]
    assert score(tmp_path / "whole", episodes=5).mean_return > 0.1
    with pytest.raises(ValueError, match=r"optimiser_args\.step = 0\.4, not 0\.1"):
        train(
            TRACK1,
            out=tmp_path / "whole",
            resume=True,
            **settings | {"optimiser_args": {"step": 0.1}},
        )


def test_a_study_and_a_preset_can_name_it(tmp_path, command):
    (tmp_path / "study.toml").write_text("""title = "T"
    runs = 1
    env = "toys:Walk"
    settings = { population = 8, generations = 3, validation_episodes = 2 }
    condition = [{ name = "mine", trainer = "optimisers:Climber" }, { name = "neat" }]
    figure = [{ title = "F", kind = "curves" }]
    """)
    results = run_study(str(tmp_path / "study.toml"), tmp_path / "out")
    assert "best_yet" in results.runs["mine"][0].history.dtype.names
    assert "species" in results.runs["neat"][0].history.dtype.names

    (tmp_path / "mine.toml").write_text('optimiser = "optimisers:Climber"\ngenerations = 2')
    command("trainers.neat --env toys:Walk --preset mine.toml --workers 1 --out run")
    assert {"steps.txt", "returns.png"} <= {path.name for path in tmp_path.glob("run/*")}


def test_a_state_comes_back_as_it_was():
    state = {"a": np.float32([[1, np.nan]]), "b": [-np.inf, 2**70, None, "x"], "c": np.float32(0.1)}
    found = from_json(msgspec.json.decode(msgspec.json.encode(to_json(state))))
    np.testing.assert_equal(found, state)
    assert (found["a"].dtype, found["c"].dtype) == (np.float32, np.float32)
    for lossy in ({1: 2}, np.random.default_rng(), {1, 2}):
        with pytest.raises(ValueError, match="holds only numbers"):
            to_json(lossy)


class TooFew(Climber):
    def ask(self):
        return super().ask()[1:]


class Clashing(Climber):
    def tell(self, returns, behaviours):
        return {"seconds": 1}


class Fickle(Climber):
    def tell(self, returns, behaviours):
        return {f"column_{self.problem.generation}": 1}


class Greedy(Climber):
    log_names = ("../notes.txt",)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"trainer": TooFew}, "must give 20 networks, not 19"),
        ({"trainer": Clashing}, "new, plain names, not 'seconds'"),
        ({"trainer": Fickle}, "the same names in every generation"),
        ({"trainer": Greedy}, "not a free name"),
        ({"trainer": lambda problem: 3}, "not a subclass of trainers.Optimiser"),
        ({"trainer": Climber, "preset": "decision"}, "is a preset for trainers.neat"),
        ({"trainer": Climber, "neat": {"NEAT": {"seed": 1}}}, "mean nothing to"),
        ({"trainer": Climber, "reporters": [object()]}, "only NEAT can call them"),
        ({"optimiser_args": {"step": 1}}, "NEAT takes its settings under"),
    ],
)
def test_a_mistake_at_the_seam_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        train(toys.Walk, workers=1, **SMALL | keys)

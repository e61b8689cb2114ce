"""A champion as a file of its own."""

import pytest
from run_files import BRIEF, TRACK1

from trainers import load_champion, score, train


@pytest.fixture(scope="module")
def champion(tmp_path_factory):
    return train(TRACK1, out=tmp_path_factory.mktemp("run"), **BRIEF)


def test_a_saved_champion_plays_its_task_again(champion, tmp_path):
    for _ in range(2):
        champion.save(path := tmp_path / "new" / "driver.json")
    assert (score(path, episodes=3).returns == score(champion, episodes=3).returns).all()


def test_saving_replaces_nothing_but_a_saved_champion(champion, tmp_path):
    (notes := tmp_path / "notes.json").write_text("{}")
    for path in (notes, tmp_path, champion.folder / "champion.json"):
        with pytest.raises(ValueError, match="name a new file"):
            champion.save(path)
    assert notes.read_text() == "{}"


def test_it_knows_what_its_inputs_and_outputs_are_called(champion):
    metadata = load_champion(champion.folder).metadata
    assert metadata.observation_names[-3:] == ("wedge -40°", "bearing", "speed")
    assert metadata.action_names == ("steer", "accelerate")

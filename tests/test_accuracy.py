"""Gates on real footage that training never saw. They lie a little under the measured figures."""

import pytest
from support import cli_json

from streamdet import train
from streamdet.evaluation.figures import summarise
from streamdet.evaluation.protocol import try_model
from streamdet.progress import silent
from streamdet.training.labels import read_data


@pytest.fixture(scope="module")
def from_set_1(data):
    return train(data / "ut-set1/labels-with-idle.csv")


def test_clips_of_another_scene_are_named(data, from_set_1):
    figures = summarise(try_model(from_set_1, read_data([data / "ut-set2/labels.csv"]), silent))
    assert figures["clips"] == 30
    assert figures["accuracy"] >= 0.9
    assert figures["accuracy_half"] >= 0.8


def test_actions_in_streams_of_another_scene_are_found_early(data, from_set_1):
    videos = [v for v in read_data([data / "ut-streams/labels.csv"]) if int(v.group[3:]) > 10]
    figures = summarise(try_model(from_set_1, videos, silent))
    assert figures["labels"] == 30
    assert figures["recall"] >= 0.66
    assert figures["precision"] >= 0.85
    assert figures["median_earliness"] <= 0.5


def test_one_persons_gestures_teach_anothers(data):
    (figures,) = cli_json("evaluate", data / "gestures/labels.csv", "--json")
    assert figures["accuracy"] >= 0.94

"""Gates on real footage that training never saw. They lie a little under the measured figures."""

import pytest
from measure import as_streams

from streamdet import train
from streamdet.evaluation.figures import summarise
from streamdet.evaluation.protocol import try_model
from streamdet.progress import silent
from streamdet.training.labels import read_data
from streamdet.training.recipe import Recipe
from streamdet.training.trainer import fit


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


@pytest.fixture(scope="module")
def by_one_person(data):
    """Each person's model, taught with no negatives, and the other person's clips."""
    videos = read_data([data / "gestures/labels.csv"])
    return [
        (
            fit([v for v in videos if v.group == who], Recipe()),
            [v for v in videos if v.group != who],
        )
        for who in sorted({video.group for video in videos})
    ]


def test_one_persons_gestures_teach_anothers(by_one_person):
    def figures(prepare):
        return summarise(
            [
                o
                for model, others in by_one_person
                for o in try_model(model, prepare(others), silent)
            ]
        )

    assert figures(list)["accuracy"] >= 0.94
    assert figures(as_streams)["recall"] >= 0.77


def test_a_model_taught_without_negatives_is_quiet(data, by_one_person):
    background = read_data([data / "background/labels.csv"])
    for model, _ in by_one_person:
        assert summarise(try_model(model, background, silent))["false_alarms"] <= 2

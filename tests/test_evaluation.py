from pathlib import Path

import pytest
from support import cli_json

from streamdet import Event, StreamdetError
from streamdet.evaluation import protocol
from streamdet.evaluation.detections import match
from streamdet.progress import silent
from streamdet.training.labels import Label, Video, read_data


def life(id, action, start, end, phases, box=(0, 0, 10, 10)):
    return [Event(id, phase, action, 0.9, t, start, end, 4, 4, box) for phase, t in phases.items()]


def test_detections_are_scored_by_the_documented_rules():
    labels = [Label("kick", 10, 14, None, ""), Label("hug", 20, 22, (0, 0, 50, 50), "")]
    events = [
        *life(1, "kick", 9, 12, {"early": 11, "confirmed": 12, "ended": 13}),
        *life(2, "kick", 13, 14, {"confirmed": 13.5, "ended": 14}),  # a repeat
        *life(3, "hug", 20, 21, {"early": 20.5, "withdrawn": 21}),
        *life(4, "hug", 20, 22, {"confirmed": 21, "ended": 22}, box=(60, 0, 90, 50)),  # elsewhere
        *life(5, "hug", 22, 23.2, {"confirmed": 23, "ended": 24}),  # past the slack
    ]
    assert protocol.summarise([match(events, labels, 1800)]) == {
        "seconds": 1800,
        "labels": 2,
        "hits": 1,
        "false_alarms": 3,
        "withdrawn": 1,
        "recall": 0.5,
        "precision": 0.25,
        "false_alarms_per_hour": 6,
        "median_earliness": 0.25,
        "early_precision": 0.5,
    }


def test_an_end_rounded_past_the_video_means_its_end():
    assert Label("a", 1, 4.0, None, "").span(3.97) == (1, 3.97)
    with pytest.raises(StreamdetError, match="outside the video"):
        Label("a", 1, 6.0, None, "").span(3.97)


def test_no_video_is_tried_on_a_model_that_saw_its_group(clips, monkeypatch):
    videos = [Video(video.path, video.path.stem, video.labels) for video in read_data([clips])]
    monkeypatch.setattr(protocol, "fit", lambda videos, *_: {video.group for video in videos})
    monkeypatch.setattr(protocol, "try_video", lambda seen, video, _: set("01234") - seen)
    assert protocol.cross_validate(videos, 0, silent) == [{video.group} for video in videos]


def test_one_group_cannot_be_cross_validated():
    videos = [Video(Path(name), "one", (Label("a", None, None, None, ""),)) for name in "xy"]
    with pytest.raises(StreamdetError, match="two groups"):
        protocol.cross_validate(videos, 0, silent)


def test_accuracy_on_real_clips_leaving_one_group_out(data):
    (figures,) = cli_json("evaluate", data / "ut-set1/labels.csv", "--json")
    assert figures["clips"] == 60
    assert figures["accuracy"] >= 0.85
    assert figures["accuracy_half"] >= 0.73

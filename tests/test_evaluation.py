import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.stats import binomtest
from support import assert_refused, cli, cli_json

from streamdet import Event, StreamdetError
from streamdet.evaluation.figures import interval, summarise
from streamdet.evaluation.protocol import cross_validate
from streamdet.evaluation.report import localisation_roc
from streamdet.evaluation.streams import Located, StreamOutcome
from streamdet.progress import silent
from streamdet.training.labels import Label, Video, read_data


def life(id, action, start, end, phases, box=(0, 0, 10, 10), confidence=0.9):
    return [
        Event(id, phase, action, confidence, t, start, end, 4, 4, box)
        for phase, t in phases.items()
    ]


def figures_of(labels, events=(), chains=None):
    video = Video(Path("a"), "", tuple(Label(*label, "") for label in labels))
    return summarise([StreamOutcome(video, 1800, events, np.empty(0), {}, chains or {}, [])])


def test_detections_are_scored_by_the_documented_rules():
    labels = [("kick", 10, 14, None), ("hug", 20, 22, (0, 0, 50, 50))]
    events = [
        *life(1, "kick", 9, 12, {"early": 11, "confirmed": 12, "ended": 13}),
        *life(2, "kick", 13, 14, {"confirmed": 13.5, "ended": 14}),  # a repeat
        *life(3, "hug", 20, 21, {"early": 20.5, "withdrawn": 21}),
        *life(4, "hug", 20, 22, {"confirmed": 21, "ended": 22}, box=(60, 0, 90, 50)),  # elsewhere
        *life(5, "hug", 22, 23.2, {"confirmed": 23, "ended": 24}),  # past the slack
    ]
    expected = {
        "seconds": 1800,
        "labels": 2,
        "hits": 1,
        "false_alarms": 3,
        "withdrawn": 1,
        "recall": 0.5,
        "precision": 0.25,
        "false_alarms_per_hour": 6,
        "withdrawn_per_hour": 2,
        "median_earliness": 0.25,
        "early_precision": 0.5,
        "map": 0,  # the hit's tIoU is 0.4
    }
    figures = figures_of(labels, events)
    assert {key: figures[key] for key in expected} == expected


def test_map_ranks_by_confidence_and_averages_over_actions():
    labels = [*(("kick", t, t + 2, None) for t in (10, 20, 30)), ("hug", 40, 42, None)]
    spans = [(10, 12, 0.9), (50, 52, 0.8), (20.5, 22.5, 0.7), (31.5, 33, 0.6)]
    events = [
        life(id, "kick", start, end, {"ended": end}, confidence=confidence)[0]
        for id, (start, end, confidence) in enumerate(spans)
    ]
    assert figures_of(labels, events)["map"] == pytest.approx((1 + 2 / 3) / 3 / 2, abs=1e-4)


def test_table_3_counts_the_keyframes_of_each_actions_best_chain():
    labels = [("kick", 10, 12, None), ("hug", 20, 22, None), ("push", 30, 32, None)]
    chains = {
        "kick": {(9, 9.5, 10, 11): 2, (10, 10.5, 11, 12): 1},
        "hug": {(20, 20.5, 21, 22): 1},
        "push": {(30, 30.5, 31, 32): 1, (50, 51, 52, 53): 2},
    }
    found = figures_of(labels, chains=chains)["keyframe_detection"]
    assert found == pytest.approx(
        {"0.25": 2 / 3, "0.5": 2 / 3, "0.75": 1 / 3, "1": 1 / 3}, abs=1e-3
    )


def test_the_roc_counts_a_right_chain_only_where_it_is_localised():
    right = [Located("a", True, score, share) for score, share in ((3, 0.9), (2, 0.3), (0.5, 0.6))]
    curves = localisation_roc(right + [Located("a", False, score, 0) for score in (1, 0)])
    assert curves[0][[0, 49, 50]] == pytest.approx([2 / 3, 2 / 3, 1])
    assert curves[0.5][[0, 100]] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(("part", "whole"), [(0, 5), (56, 60), (60, 60)])
def test_intervals_are_wilsons(part, whole):
    expected = binomtest(part, whole).proportion_ci(method="wilson")
    assert interval(part, whole) == pytest.approx(tuple(expected), abs=1e-4)


def test_an_end_rounded_past_the_video_means_its_end():
    assert Label("a", 1, 4.0, None, "").span(3.97) == (1, 3.97)
    with pytest.raises(StreamdetError, match="outside the video"):
        Label("a", 1, 6.0, None, "").span(3.97)


def test_no_video_is_tried_on_a_model_that_saw_its_group(clips):
    videos = [Video(video.path, video.path.stem, video.labels) for video in read_data([clips])]

    def unseen_groups(rest, held_out):
        return [set("01234") - {video.group for video in rest} for _ in held_out]

    assert cross_validate(videos, unseen_groups, silent) == [{video.group} for video in videos]


def test_one_group_cannot_be_cross_validated():
    videos = [Video(Path(name), "one", (Label("a", None, None, None, ""),)) for name in "xy"]
    with pytest.raises(StreamdetError, match="two groups"):
        cross_validate(videos, None, silent)


def test_a_report_has_every_ablation_and_leaves_the_figures_as_they_were(clips, tmp_path):
    names = {"wave": "<b>$\\wave$", "raise": "raise"}
    rows = [f"{clips}/{a}/{n}.avi,{name},{n % 2}" for a, name in names.items() for n in range(4)]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["video,action,group", *rows]))
    (plain,) = cli_json("evaluate", labels, "--json")
    assert cli_json("evaluate", labels, "--json", "--report", tmp_path / "out") == [plain]

    report = json.loads((tmp_path / "out/report.json").read_text())
    variants = {
        (row["method"], row["poselets"], row["keyframes"]): row for row in report["ablations"]
    }
    assert variants.keys() >= {("words", "none", 0), ("pooled", "both", 0), ("unary", "bags", 4)}
    assert variants.keys() >= {("full", "templates", count) for count in range(1, 6)}
    assert variants["full", "templates", 4]["accuracy_half"] == plain["accuracy_half"]
    assert report["accuracy_by_share"]["1.0"] == plain["accuracy"] > 0.8
    assert "93.3%" in (page := (tmp_path / "out/report.html").read_text())
    for name in ("confusion.png", "observed.png", "keyframes.png"):
        assert name in page
        assert cv2.imread(str(tmp_path / "out" / name)).std() > 0


def test_a_report_on_untrimmed_video_has_timelines_and_localisation(scene, tmp_path):
    shutil.copy(scene[0], tmp_path / "<i>.avi")
    rows = [f"<i>.avi,{action},{start},{end},60,0,580,480" for action, start, end in scene[1]]
    (labels := tmp_path / "a.csv").write_text(
        "\n".join(["video,action,start,end,x1,y1,x2,y2", *rows])
    )
    (figures,) = cli_json("evaluate", labels, "--model", "gestures", "--report", tmp_path, "--json")
    assert figures["recall"] == figures["map"] == figures["keyframe_detection"]["0.5"] == 1
    assert (
        json.loads((tmp_path / "report.json").read_text())["localisation_at_20_percent"]["0.5"] == 1
    )
    assert figures["proposals"].keys() == {"induced", "independent", "motion", "random", "tiling"}
    assert figures["proposals"]["induced"]["recall"] == 1
    assert cv2.imread(str(tmp_path / "proposals.png")).std() > 0
    assert "<i>" not in (tmp_path / "report.html").read_text()
    assert (tmp_path / "timeline-1.png").exists() and (tmp_path / "localisation.png").exists()
    assert_refused(cli("evaluate", labels, "--model", "gestures", "--report", labels), "is a file")
    assert_refused(cli("evaluate", labels, "--model", "gestures", "--keyframes", 3), "for training")

import shutil

import numpy as np
import pytest
from support import assert_refused, cli, cli_json, moving_blocks, write_video

from streamdet import StreamdetError, load_model, train
from streamdet.demo.scene import record
from streamdet.evaluation.figures import summarise
from streamdet.evaluation.protocol import try_model
from streamdet.progress import silent
from streamdet.training import footage
from streamdet.training.labels import Video, read_data


def test_train_then_classify_unseen_clips(clips, tmp_path):
    assert cli("train", clips, "-o", tmp_path / "model.npz").returncode == 0
    unseen = [tmp_path / "a.avi", tmp_path / "b.avi"]
    for path, motion in zip(unseen, ["wave", "arms_sideways"], strict=True):
        record(path, [motion], seed=300, pause=0.3)
    for share in (1, 0.5):
        found = cli_json(
            "classify", *unseen, "--model", tmp_path / "model.npz", "--observe", share, "--json"
        )
        assert [(row["video"], row["action"]) for row in found] == [
            (str(unseen[0]), "wave"),
            (str(unseen[1]), "raise"),
        ]
        assert all(0 < row["confidence"] <= 1 for row in found)


def test_training_is_repeatable(clips, model):
    np.testing.assert_array_equal(train(clips).chains.unary, model.chains.unary)


def test_one_action_is_learned_from_one_untrimmed_video(tmp_path):
    for name, seed in (("learn", 301), ("try", 302)):
        motions = ["fidget", "arms_forward"] * 4
        spans = record(tmp_path / f"{name}.avi", motions, seed)[1::2]
        rows = "".join(f"{name}.avi,reach,{start},{end}\n" for start, end in spans)
        (tmp_path / f"{name}.csv").write_text("video,action,start,end\n" + rows)
    model = train(tmp_path / "learn.csv")
    figures = summarise(try_model(model, read_data([tmp_path / "try.csv"]), silent))
    assert figures["hits"] >= 3
    assert figures["false_alarms"] == 0


def test_an_action_can_be_told_from_its_mirror_image_and_from_itself_turned(tmp_path):
    ways = {
        "right": lambda image: image,
        "left": lambda image: image[:, ::-1],
        "down": lambda image: image.transpose(1, 0, 2),
    }
    rows = ["video,action,start,end"]
    for speed in (60, 80, 100, 120, 70, 110):
        images = [moving_blocks(t, (20, speed), speed=speed) for t in np.arange(45) / 30]
        for action, turn in ways.items():
            if speed % 20:
                write_video(tmp_path / f"{action}{speed}.avi", list(map(turn, images)))
                rows.append(f"{action}{speed}.avi,{action},0,1.5")
            else:
                (tmp_path / "learn" / action).mkdir(parents=True, exist_ok=True)
                write_video(tmp_path / "learn" / action / f"{speed}.avi", list(map(turn, images)))
    (tmp_path / "try.csv").write_text("\n".join(rows))
    figures = summarise(
        try_model(train(tmp_path / "learn"), read_data([tmp_path / "try.csv"]), silent)
    )
    assert (figures["hits"], figures["false_alarms"]) == (6, 0)


@pytest.fixture
def boxes(clips, tmp_path):
    """A box where each waving figure's hand may be, and one around the raised arms."""
    rows = ["Video;Poselet;Time;X1;Y1;X2;Y2"]
    for take in range(5):
        rows.append(f"{clips}/wave/{take}.avi;Hand up;1,4;160;40;480;360")
        rows.append(f"{clips}/raise/{take}.avi;{'arms' if take else 'ARMS'};1,5;160;0;480;320")
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    return tmp_path / "boxes.csv"


def test_drawn_boxes_both_kinds_and_another_keyframe_count_make_a_working_model(clips, boxes):
    path = boxes.with_name("model.npz")
    options = "--boxes", boxes, "--poselets", "both", "--keyframes", 3
    assert cli("train", clips, "-o", path, *options).returncode == 0
    model = load_model(path)
    assert {"Hand up", "arms", "Hand up (bag)", "wave-1", "raise-1 (bag)"} <= set(
        model.poselets.names
    )
    peaks = {}
    for motion, action in (("wave", "wave"), ("arms_sideways", "raise")):
        record(video := boxes.with_name(f"{action}.avi"), [motion], seed=300, pause=0.3)
        (event,) = cli_json("explain", video, "--model", path, "-o", boxes.parent, "--json")
        assert (event["action"], len(event["keyframes"])) == (action, 3)
        (seen,) = footage.observe_all([Video(video, "", ())], silent)
        scores = [model.poselets.match(cells)[0] for cells in seen.cells(range(len(seen.views)))]
        peaks[action] = dict(zip(model.poselets.names, np.max(scores, axis=0), strict=True))
    assert peaks["raise"]["arms"] > max(0, peaks["wave"]["arms"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{clips}/wave/0.avi;leg;1;0;0;9;9", "has 1 of the poselet 'leg'"),
        ("{clips}/wave/0.avi;arms;;0;0;9;9", "line 12: time is empty"),
        ("{clips}/wave/0.avi;arms;45;0;0;9;9", "line 12: 45 s lies outside the video"),
        ("{clips}/wave/0.avi;arms;1;9;0;9;9", "x1 < x2"),
        ("boxes.csv;arms;1;0;0;9;9", "not in DATA"),
    ],
)
def test_bad_boxes_are_refused(clips, boxes, row, cause):
    boxes.write_text(boxes.read_text() + "\n" + row.format(clips=clips))
    with pytest.raises(StreamdetError, match=cause):
        train(clips, boxes=boxes)


@pytest.mark.parametrize("keyframes", [1, 8])
def test_one_action_alone_is_learned_with_the_fewest_and_the_most_keyframes(
    clips, tmp_path, keyframes
):
    (tmp_path / "a.csv").write_text(
        "video,action\n" + "".join(f"{clips}/raise/{n}.avi,raise\n" for n in range(5))
    )
    train(tmp_path / "a.csv", keyframes=keyframes).save(tmp_path / "model")
    (_, span) = record(tmp_path / "try.avi", ["fidget", "arms_sideways"], seed=300)
    (tmp_path / "try.csv").write_text("video,action,start,end\ntry.avi,raise,{},{}".format(*span))
    (outcome,) = try_model(
        load_model(tmp_path / "model"), read_data([tmp_path / "try.csv"]), silent
    )
    assert summarise([outcome])["hits"] == 1
    assert {event.keyframes_total for event in outcome.events} == {keyframes}


def test_a_video_is_decoded_once_until_it_changes(clips, tmp_path, monkeypatch):
    video = Video(shutil.copy(clips / "wave/0.avi", tmp_path / "a.avi"), "", ())
    decoded, observe = [], footage._observe
    monkeypatch.setattr(footage, "_observe", lambda *a: decoded.append(a) or observe(*a))
    first, again = (footage.observe_all([video], silent)[0] for _ in range(2))
    np.testing.assert_array_equal(first.views, again.views)
    assert len(decoded) == 1
    first.cells_file.write_bytes(b"damaged")
    footage.observe_all([video], silent)
    assert len(decoded) == 2
    shutil.copy(clips / "raise/0.avi", video.path)
    assert footage.observe_all([video], silent)[0].duration != first.duration


@pytest.mark.parametrize(
    ("last_rows", "cause"),
    [
        ("gone.avi,raise,,", "there is no video 'gone.avi'"),
        ("{clips}/raise/0.avi,raise,,", "too few examples: 'raise' has 1"),
        ("{clips}/wave/2.avi,wave,1,60", "line 4: the span 1 to 60 s lies outside"),
        ("{clips}/none/0.avi,none,50,60", "lies outside"),
        ("labels.csv,wave,,", "not a video"),
    ],
)
def test_a_failed_train_says_why_and_leaves_the_model(clips, tmp_path, last_rows, cause):
    rows = "video,action,start,end\n{clips}/wave/0.avi,wave,,\n{clips}/wave/1.avi,wave,,\n"
    (tmp_path / "labels.csv").write_text((rows + last_rows).format(clips=clips))
    (tmp_path / "model").write_bytes(b"the old model")
    assert_refused(cli("train", tmp_path / "labels.csv", "-o", tmp_path / "model"), cause)
    assert (tmp_path / "model").read_bytes() == b"the old model"


def test_clips_in_which_nothing_moves_are_too_few(clips, tmp_path):
    (tmp_path / "sit").mkdir()
    for take in range(3):
        write_video(tmp_path / f"sit/{take}.avi", [moving_blocks(0, (20, 20))] * 30)
    with pytest.raises(StreamdetError, match=r"'sit' has 0 with 0\.5 s of motion"):
        train(clips, tmp_path)

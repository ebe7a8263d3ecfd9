import shutil

import numpy as np
import pytest
from support import assert_refused, cli, cli_json, moving_blocks, write_video

from streamdet import StreamdetError, train
from streamdet.demo.scene import record
from streamdet.evaluation.protocol import summarise, try_model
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


def test_an_action_and_its_mirror_image_can_be_two(tmp_path):
    for folder, speeds in (("learn", (60, 80, 100, 120)), ("try", (70, 110))):
        for speed in speeds:
            images = [moving_blocks(t, (20, speed), speed=speed) for t in np.arange(45) / 30]
            for action, step in (("right", 1), ("left", -1)):
                (tmp_path / folder / action).mkdir(parents=True, exist_ok=True)
                write_video(
                    tmp_path / folder / action / f"{speed}.avi", [i[:, ::step] for i in images]
                )
    model = train(tmp_path / "learn")
    assert not model.poselets.either_way.any()
    assert summarise(try_model(model, read_data([tmp_path / "try"]), silent))["accuracy"] == 1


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
        ("", "nothing to tell 'wave' from"),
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
    with pytest.raises(StreamdetError, match="'sit' has 0 with half a second of motion"):
        train(clips, tmp_path)

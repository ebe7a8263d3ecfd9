"""Proposals as users meet them: the command, its files, the Python API and the live option."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import assert_refused, cli, moving_blocks, write_video
from threadpoolctl import threadpool_limits

import streamdet
from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.evaluation.proposals import try_dictionary
from streamdet.progress import silent
from streamdet.proposals.candidates import tiou
from streamdet.proposals.review import write_clips, write_labels
from streamdet.proposals.search import Segment
from streamdet.training.dictionary import learn_dictionary
from streamdet.training.labels import Video, read_data
from streamdet.training.lessons import prepare


def overlaps(found, labels):
    """Each label's best."""
    spans = np.array([(one.start, one.end) for one in found])
    return tiou(np.array([label[1:] for label in labels]), spans).max(1, initial=0)


def frames_of(path):
    with Decoder(parse_source(Path(path))) as decoder:
        return [image for image, _ in decoder.frames(None)]


@pytest.fixture(scope="module")
def found(scene):
    return streamdet.propose(scene[0], model="gestures")


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    """Four seconds of movement that is no action."""
    images = [moving_blocks(time, (20, 100)) for time in np.arange(0, 4, 0.1)]
    return write_video(tmp_path_factory.mktemp("passing") / "passing.avi", images, 10)


def test_the_best_segments_are_the_actions(scene, found):
    assert overlaps(found[:3], scene[1]).min() >= 0.5
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    assert found[2].score > 0.5


def test_evaluation_scores_what_propose_gives(scene, found):
    dictionary = streamdet.load_model("gestures").dictionary
    (proposed,) = try_dictionary(dictionary, [Video(scene[0], "", ())], silent)
    rows = sorted((one.start, one.end, one.score) for one in found)
    assert sorted(map(tuple, proposed.by_method["induced"])) == pytest.approx(
        np.array(rows), abs=0.01
    )
    starts, ends, _ = proposed.by_method["tiling"].T
    assert starts[1:] == pytest.approx(ends[:-1])


def test_two_examples_of_one_action_teach_a_dictionary(clips, scene):
    waves = [video for video in read_data([clips]) if video.path.parent.name == "wave"][:2]
    lessons = prepare(waves, 4, silent)
    with threadpool_limits(1):  # as in training
        first, again = (learn_dictionary(lessons, 7, silent) for _ in range(2))
    np.testing.assert_equal(vars(first), vars(again))
    model = replace(streamdet.load_model("gestures"), dictionary=first)
    assert overlaps(streamdet.propose(scene[0], model=model, top=1), scene[1][:1]) >= 0.5


def test_the_command_ranks_videos_together_and_writes_its_files(scene, found, passing, tmp_path):
    labels, sheet, folder = tmp_path / "new/labels.csv", tmp_path / "sheet.png", tmp_path / "clips"
    done = cli(
        *("propose", passing, tmp_path / "absent.mp4", scene[0], scene[0], "--model", "gestures"),
        *("--top", 3, "--json", "--labels", labels, "--sheet", sheet, "--clips", folder),
    )
    assert_refused(done, "absent.mp4 does not exist")
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(p["video"], p["start"], p["end"], p["score"]) for p in printed] == [
        (one.video, one.start, one.end, pytest.approx(one.score, abs=1e-4)) for one in found[:3]
    ]
    assert len(labels.read_text().splitlines()) == 4
    assert all(row.std() > 10 for row in np.split(cv2.imread(str(sheet)), 3))
    seconds = [len(frames_of(clip)) / 30 for clip in sorted(folder.iterdir())]
    assert seconds == pytest.approx([one.end - one.start for one in found[:3]], abs=0.04)

    before = labels.read_bytes()
    assert_refused(cli("propose", passing, "--labels", labels), "would be lost")
    assert_refused(cli("propose", passing, "--clips", folder), "already holds videos")
    assert labels.read_bytes() == before


def test_labels_are_read_back_once_filled_in(passing, tmp_path):
    names = ["=1+1.avi", '-a,b;"c".avi', " größe.avi", "../up.avi"]
    (folder := tmp_path / "labels").mkdir()
    videos = [shutil.copy(passing, folder / name) for name in names]
    write_labels(path := folder / "a.csv", [Segment(str(v), 1.25, 3.0, 0.5, None) for v in videos])
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert not any(cell.startswith(("=", "-")) for row in rows for cell in row)
    with pytest.raises(streamdet.StreamdetError, match="line 2: action is empty"):
        read_data([path])
    path.write_bytes(path.read_bytes().replace(b',"",1.25', b',"wave",1.25'))
    read = {video.path: video.labels[0].span(4) for video in read_data([path])}
    assert read == {video.resolve(): (1.25, 3.0) for video in videos}


def test_clips_hold_their_own_frames_even_where_they_overlap(tmp_path):
    images = [np.full((48, 64, 3), 8 * n, np.uint8) for n in range(30)]
    video = str(write_video(tmp_path / "a b.avi", images, 10))
    (folder := tmp_path / "clips").mkdir()
    write_clips(folder, [Segment(video, *span, 1, None) for span in ((1.5, 3), (0.5, 2))], silent)
    for clip, first in zip(sorted(folder.iterdir()), (15, 5), strict=True):
        shown = [image.mean() / 8 for image in frames_of(clip)]
        assert shown == pytest.approx(np.arange(first, first + 15), abs=0.7)


def test_a_video_with_nothing_in_it_gives_nothing(tmp_path):
    noise = np.random.default_rng(0).integers(120, 126, (80, 120, 160, 3), np.uint8)
    video = write_video(tmp_path / "empty.avi", noise, 10)
    done = cli("propose", video, "--top", 5, "--labels", tmp_path / "a.csv")
    assert (done.returncode, done.stdout) == (0, "")
    assert "no proposals" in done.stderr and not (tmp_path / "a.csv").exists()


def test_a_video_shorter_than_every_candidate_is_judged_whole(passing, tmp_path, caplog):
    short = write_video(tmp_path / "short.avi", frames_of(passing)[:10], 10)
    assert [(one.start, one.end) for one in streamdet.propose(short)] == [(0, 1)]
    assert "less than the model's shortest" in caplog.text


def test_a_truncated_video_gives_what_can_be_read(scene, found, tmp_path, caplog):
    whole = scene[0].read_bytes()
    (cut := tmp_path / "cut.avi").write_bytes(whole[: len(whole) * 2 // 5])
    (best,) = streamdet.propose(cut, model="gestures", top=1)
    assert (best.start, best.end) in [(one.start, one.end) for one in found[:3]]
    assert "truncated" in caplog.text


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        ([__file__], {}, "not a video"),
        (["rtsp://me:secret@127.0.0.1:1/a"], {}, "^rtsp://127.0.0.1:1 is not a file"),
        ([], {"top": 0}, "1 or more"),
        ([], {"least_score": float("nan")}, "0 to 1"),
        ([], {"learner": "best"}, "induced or independent"),
    ],
)
def test_bad_input_is_refused_before_the_long_work(passing, more, options, cause):
    with pytest.raises(streamdet.StreamdetError, match=cause):
        streamdet.propose(passing, *more, **options, progress=None)


def test_live_proposals_are_the_actions_that_the_model_cannot_name(scene):
    model = streamdet.load_model("gestures")
    deaf = np.where(np.array(model.actions) == "arms_forward", 1e3, model.layer.threshold)
    model = replace(model, layer=replace(model.layer, threshold=deaf))
    detector, proposals = streamdet.Detector(model, proposals=True), []
    for frame in streamdet.open_source(scene[0]):
        proposals += detector.update(frame.image, frame.time).proposals
    detector.finish()
    proposals += detector.last_proposals
    assert len(proposals) == 1 and overlaps(proposals, scene[1][2:]) >= 0.5
    detector.finish()
    assert detector.last_proposals == []

"""The ring, takes cut from it, replaying videos, and the words for how training went."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import ffmpeg, moving_blocks, write_video

from streamdet import Event, StreamdetError, open_source
from streamdet.studio.checking import tally, verdicts
from streamdet.studio.reel import Reel
from streamdet.studio.ring import SECONDS, Ring, Still
from streamdet.studio.takes import MARGIN, crop, trim, write_take
from streamdet.training.labels import Label, Video


def filmed(times, moving=(0, np.inf)):
    """A block that slides during the span, and otherwise stands."""
    return [Still.of(moving_blocks(np.clip(t, *moving), (20, 99)), float(t)) for t in times]


def test_the_ring_is_bounded_in_bytes_and_seconds():
    small, large = Ring(1000), Ring(10**9)
    for second in range(200):
        for ring in (small, large):
            ring.add(Still(second, bytes(100), (8, 8)))
    assert small.holds(190) and not small.holds(189)
    assert large.holds(199 - SECONDS) and not large.holds(198 - SECONDS)
    with pytest.raises(StreamdetError, match="no longer in memory"):
        small.between(100, 195)


def test_no_take_spans_an_outage_or_a_change_of_size():
    ring = Ring(10**6)
    for time in [*np.arange(0, 3, 0.25), *np.arange(6, 12, 0.25)]:
        ring.add(Still(time, b"", (8, 8) if time < 9 else (9, 9)))
    assert [still.time for still in ring.between(6, 6.5, margin=5)] == [*np.arange(6, 9, 0.25)]
    for span in ((1, 8), (7, 11), (11, 15), (4, 5)):
        with pytest.raises(StreamdetError, match="broke off"):
            ring.between(*span)


@pytest.mark.parametrize("rate", [6, 15, 60])
def test_a_take_keeps_the_time_of_every_frame(tmp_path, rate):
    times = 86400 + np.cumsum(np.random.default_rng(0).uniform(0.6, 1.6, 20) / rate)
    stills = filmed(times, (0, 1))
    write_take(tmp_path / "é.mkv", stills)
    frames = list(open_source(tmp_path / "é.mkv", rate=None))
    assert [frame.time for frame in frames] == pytest.approx(times - times[0], abs=1e-3)
    assert np.abs(frames[0].image.astype(int) - stills[0].image()).mean() < 1


@pytest.mark.parametrize("rate", [8, 15])
def test_a_take_is_trimmed_to_its_motion(rate):
    times = np.arange(0, 4, 1 / rate)
    stills, cut_off = trim(filmed(times, (1.5, 2.7)))
    assert 1.5 - MARGIN <= stills[0].time <= 1.5 and 2.7 <= stills[-1].time <= 2.9 + MARGIN
    assert not cut_off and trim(filmed(times, (2, 9))).cut_off
    with pytest.raises(StreamdetError, match="too little moved"):
        trim(filmed(times, (1, 1)))


def test_a_twitch_is_trimmed_away_but_a_held_pose_is_not():
    def moved(time):
        return sum(
            np.clip(time - start, 0, long) for start, long in [(0.2, 0.2), (2, 1.5), (4.5, 1.5)]
        )

    times = np.arange(0, 7, 1 / 15)
    stills, _ = trim([Still.of(moving_blocks(moved(t), (20, 99)), t) for t in times])
    assert stills[0].time == pytest.approx(2, abs=MARGIN) and 6 <= stills[-1].time < 6.5


def test_a_crop_is_measured_in_the_sources_pixels():
    image = np.zeros((2160, 3840, 3), np.uint8)
    image[1000:1400, 2000:2200] = 255
    (cropped,) = crop([Still.of(image, 0)], (2000, 1000, 2200, 1400))
    assert cropped.image().shape[:2] == (260, 160)
    assert np.count_nonzero(cropped.image()[..., 0] > 128) == 200 * 100


@pytest.fixture(params=["take", "phone"])
def uneven(request, tmp_path):
    """A video of a variable rate, each frame of which is brighter than the last."""
    images = [np.full((48, 64, 3), n, np.uint8) for n in range(20, 220, 2)]
    if request.param == "take":
        times = np.cumsum([0.03] * 50 + [0.2] * 50)
        write_take(tmp_path / "a.mkv", list(map(Still.of, images, times)))
        return tmp_path / "a.mkv"
    slowed = "setpts='if(lt(N,50),N,50+(N-50)*6)/30/TB'"
    coding = ["-vf", slowed, "-fps_mode", "vfr", "-g", "12", "-crf", "5", "-pix_fmt", "yuv420p"]
    ffmpeg("-i", write_video(tmp_path / "a.avi", images), *coding, tmp_path / "a.mp4")
    turned = ["-c", "copy", "-metadata:s:v", "rotate=90"]
    ffmpeg("-i", tmp_path / "a.mp4", *turned, tmp_path / "IMG_1.MOV")
    return tmp_path / "IMG_1.MOV"


def test_scrubbing_shows_the_frame_that_training_sees_at_that_time(uneven):
    path, reel = uneven, Reel()
    frames = list(open_source(path, rate=None))
    assert frames[0].image.shape[:2] == ((64, 48) if path.suffix == ".MOV" else (48, 64))
    assert reel.length(path) == pytest.approx(frames[-1].time, abs=1e-3)
    for time in [
        0,
        99,
        99,
        0.5,
        *np.random.default_rng(0).uniform(0, 12, 40),
        *np.arange(4, 5, 0.04),
    ]:
        still = reel.still(path, time)
        expected = next((frame for frame in frames if frame.time >= time - 1e-3), frames[-1])
        assert still.time == pytest.approx(expected.time, abs=1e-3)
        assert still.image().shape == expected.image.shape
        assert still.image().mean() == pytest.approx(expected.image.mean(), abs=0.9)


def played(action, *detected):
    """A video with the action from 1 to 3 s, and what was detected in it and when."""
    video = Video(Path(), "", (Label(action, 1, 3, None, ""),))
    events = [
        Event(id, "ended", name, 0.9, start + 1, start, start + 1, 4, 4, (0, 0, 1, 1))
        for id, (name, start) in enumerate(detected)
    ]
    return SimpleNamespace(video=video, duration=9, events=events)


def test_results_name_confusions_misses_and_false_alarms():
    outcomes = [
        *[played("clap", ("clap", 1), ("clap", 2))] * 2,
        *[played("clap", ("wave", 1))] * 2,
        played("clap", ("clap", 6)),
        played("none", ("clap", 1), ("clap", 4)),
        *[played("wave", ("wave", 1))] * 5,
    ]
    clap, wave = verdicts(tally(outcomes))
    assert (clap["found"], clap["total"], clap["good"]) == (2, 5, False)
    assert [words.split(":")[0] for words in clap["words"]] == [
        "Taken for “wave” twice",
        "Missed once",
        "Detected 3 times when it was not done",
    ]
    assert wave["good"] and wave["words"] == ["Detected every time."]

import cv2
import numpy as np
import pytest
from disturbances import DISTURBANCES
from support import moving_blocks

from streamdet import Detector, StreamdetError, load_model, open_source
from streamdet.demo.scene import Scene
from streamdet.evaluation.protocol import try_model
from streamdet.progress import silent
from streamdet.training.labels import Video


def events_in(frames, **settings):
    detector = Detector(load_model("gestures"), **settings)
    events = [event for image, time in frames for event in detector.update(image, time).events]
    return events + detector.finish()


def frames_of(video, rate=15, change=lambda image: image):
    return ((change(frame.image), frame.time) for frame in open_source(video, rate=rate))


@pytest.mark.parametrize(
    ("rate", "change"),
    [
        (15, lambda image: image),
        (10, lambda image: image),
        (30, lambda image: image),
        (15, lambda image: image[:, ::-1]),
        (15, lambda image: cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)),
        (15, lambda image: cv2.resize(image, None, fx=2.2, fy=2.2)),
        (15, lambda image: cv2.copyMakeBorder(image, 240, 0, 600, 40, cv2.BORDER_CONSTANT)),
    ],
    ids=["plain", "10 fps", "30 fps", "mirrored", "half size", "double size", "larger frame"],
)
def test_each_gesture_is_one_event_that_opens_while_it_lasts(scene, rate, change):
    video, truth = scene
    events = events_in(frames_of(video, rate, change))
    ended = [event for event in events if event.phase == "ended"]
    assert [event.action for event in ended] == [action for action, _, _ in truth]
    for event, (_, start, end) in zip(ended, truth, strict=True):
        life = {e.phase: e.time for e in events if e.id == event.id}
        assert start < min(life.values()) <= life["confirmed"] < end
        assert life["ended"] < end + 1


def ended_actions(frames, **settings):
    return [event.action for event in events_in(frames, **settings) if event.phase == "ended"]


def rendered(*motions, seed=201, pause=2.0):
    return list(Scene(motions, seed, pause).frames())[::2]


def timed(images):
    return ((image, n / 15) for n, image in enumerate(images))


def test_a_variable_frame_rate_changes_nothing(scene):
    rng = np.random.default_rng(0)
    frames = (frame for frame in frames_of(scene[0], rate=None) if rng.random() < 0.45)
    assert ended_actions(frames) == [action for action, _, _ in scene[1]]


def test_a_repeat_is_a_second_event():
    assert (
        ended_actions(timed(rendered(*["arms_sideways"] * 3, pause=0.5))) == ["arms_sideways"] * 3
    )


def test_an_action_kept_up_for_long_is_one_event():
    images = rendered("wave", pause=0)
    third = len(images) // 3
    middle = images[third : 2 * third]
    assert ended_actions(timed(images[:third] + 10 * (middle + middle[::-1]) + images[third:])) == [
        "wave"
    ]


def test_two_actions_at_once_are_two_events_and_a_zone_picks_one():
    pair = list(
        map(np.hstack, zip(rendered("wave"), rendered("arms_sideways", seed=202), strict=False))
    )
    ended = [event for event in events_in(timed(pair)) if event.phase == "ended"]
    assert {(e.action, e.box[0] > 640, e.box[2] > 640) for e in ended} == {
        ("wave", False, False),
        ("arms_sideways", True, True),
    }
    left = [[(0, 0), (640, 0), (640, 480), (0, 480)]]
    assert ended_actions(timed(pair), watch=left) == ["wave"]
    assert ended_actions(timed(pair), ignore=left) == ["arms_sideways"]


def test_a_passer_by_changes_nothing(scene):
    def with_passer_by(image, time):
        block = moving_blocks(time, (0, 380), size=(640, 480), speed=35)
        return np.where(block == 128, image, block), time

    frames = (with_passer_by(*frame) for frame in frames_of(scene[0]))
    assert ended_actions(frames) == [action for action, _, _ in scene[1]]


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_raises_no_event_on_someone_idle(name):
    images = (cv2.resize(image, (480, 360)) for image in rendered("fidget", pause=0.3))
    assert ended_actions((DISTURBANCES[name](image, t), t) for image, t in timed(images)) == []


def test_a_higher_sensitivity_speaks_sooner():
    images = rendered("wave")
    first = [events_in(timed(images), sensitivity=level)[0].time for level in (0, 1)]
    assert first[0] > first[1]
    with pytest.raises(StreamdetError, match="give 0 to 1"):
        events_in([], sensitivity=float("nan"))


def test_evaluation_sees_the_same_events_as_live_use(scene):
    (outcome,) = try_model(load_model("gestures"), [Video(scene[0], "", ())], silent)
    assert outcome.events == events_in(frames_of(scene[0])) != []


def test_no_event_spans_a_gap_in_the_stream(scene):
    video, ((_, _, end), *_) = scene
    cut = end - 0.3
    events = events_in((image, time + 60 * (time > cut)) for image, time in frames_of(video))
    assert events[0].time < cut
    assert all(event.end - event.start < 10 for event in events)


@pytest.mark.parametrize("seed", range(4))
def test_any_frames_of_any_size_are_survived(seed):
    rng = np.random.default_rng(seed)
    detector, time, regions = Detector(load_model("interactions")), 0, 0
    for size in [(1, 1), (2, 900), (900, 3), (30, 4000), *rng.integers(8, 700, (6, 2))]:
        image = np.zeros((*size, 3), np.uint8)
        for _ in range(8):
            corners = rng.integers(0, size[::-1], (2, 2)).tolist()
            cv2.rectangle(image, *corners, rng.integers(0, 256, 3).tolist(), cv2.FILLED)
            time += rng.choice([0, 0.01, 0.07, 0.3])
            for region in detector.update(image, time).regions:
                regions += 1
                assert 0 <= sum(action.probability for action in region.actions.values()) <= 1.001
    assert regions > 10


@pytest.mark.parametrize(
    ("image", "time", "cause"),
    [
        (None, 2, "NoneType"),
        (np.zeros((40, 40), np.uint8), 2, "uint8 BGR"),
        (np.zeros((40, 40, 3)), 2, "float64"),
        (np.zeros((0, 40, 3), np.uint8), 2, "sides must be"),
        (np.zeros((40, 40, 3), np.uint8), 0.5, "never go back"),
        (np.zeros((40, 40, 3), np.uint8), float("nan"), "nan"),
    ],
)
def test_a_bad_frame_is_named(image, time, cause):
    detector = Detector(load_model("gestures"))
    detector.update(np.zeros((40, 40, 3), np.uint8), 1)
    with pytest.raises(StreamdetError, match=cause):
        detector.update(image, time)

import cv2
import numpy as np
import pytest

from streamdet import Detector, StreamdetError, load_model, open_source
from streamdet.evaluation.detections import detect
from streamdet.progress import silent
from streamdet.training.footage import observe_all
from streamdet.training.labels import Video


def events_in(frames):
    detector = Detector(load_model("gestures"))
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
        assert start < min(e.time for e in events if e.id == event.id) < end


def test_evaluation_sees_the_same_events_as_live_use(scene):
    (footage,) = observe_all([Video(scene[0], "", ())], silent)
    assert detect(load_model("gestures"), footage) == events_in(frames_of(scene[0])) != []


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

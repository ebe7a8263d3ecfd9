from types import SimpleNamespace

import numpy as np
import pytest
from support import LIVES

from streamdet.events import EventTracker
from streamdet.predictions import ActionPrediction, RegionPrediction

MODEL = SimpleNamespace(
    actions=("kick", "hug"),
    chains=SimpleNamespace(keyframes=4),
    layer=SimpleNamespace(lead=np.array([0.5, 0.5]), tail=np.array([0.25, 0.25])),
)


def region(time, kick=0.0, hug=0.0, seen=4, age=0, id=1, box=(0, 0, 100, 100)):
    keyframes = tuple(time - age - 0.125 * np.arange(seen)[::-1])
    actions = {
        "kick": ActionPrediction(kick, 0, keyframes),
        "hug": ActionPrediction(hug, 0, keyframes),
    }
    return RegionPrediction(id, box, actions, np.empty(0), np.empty(0))


def play(*frames):
    """Each frame is a second long, and lists the arguments of its regions."""
    tracker = EventTracker(MODEL)
    return [
        event
        for time, regions in enumerate(frames, 10)
        for event in tracker.update([region(time, **each) for each in regions], time)
    ]


def phases(events):
    return [(event.id, event.phase) for event in events]


def test_a_prefix_is_early_and_the_whole_chain_confirms():
    events = play([{"kick": 0.99, "seen": 2}], [{"kick": 0.99, "seen": 3}], [{"kick": 0.99}], [{}])
    assert [(e.phase, e.time, e.keyframes_seen) for e in events] == [
        ("early", 10, 2),
        ("confirmed", 12, 4),
        ("ended", 13, 4),
    ]
    assert (events[-1].start, events[-1].end) == (10 - 0.125 - 0.5, 12 + 0.25)


def test_a_wrong_guess_is_withdrawn_and_the_right_one_gets_its_own_id():
    events = play([{"kick": 0.99, "seen": 1}], [{"hug": 0.99}])
    assert phases(events) == [(1, "early"), (1, "withdrawn"), (2, "confirmed")]
    assert events[-1].action == "hug"


def test_a_dip_does_not_flicker_but_a_repeat_is_a_second_event():
    events = play(*([{"kick": chance}] for chance in (0.99, 0.3, 0.99, 0.0, 0.99)))
    assert phases(events) == [(1, "confirmed"), (1, "ended"), (2, "confirmed")]


def test_a_doubtful_chain_is_confirmed_only_once_it_has_settled():
    events = play([{"kick": 0.7}], [{"kick": 0.8}], [{"kick": 0.8, "age": 1}])
    assert [(e.phase, e.time) for e in events] == [("early", 10), ("confirmed", 12)]


def test_frames_that_made_one_event_do_not_make_a_weaker_one():
    events = play([{"kick": 0.99}], [{"hug": 0.7, "age": 1}])
    assert phases(events) == [(1, "confirmed"), (1, "ended")]


def test_an_event_follows_its_region_into_a_merger():
    events = play([{"kick": 0.99}], [{"kick": 0.99, "id": 2, "box": (0, 0, 300, 100)}], [])
    assert phases(events) == [(1, "confirmed"), (1, "ended")]


@pytest.mark.parametrize("seed", range(10))
def test_every_id_lives_a_lawful_life(seed):
    rng = np.random.default_rng(seed)
    tracker, events = EventTracker(MODEL), []
    for time in np.arange(300) / 15:
        regions = [
            region(
                time, *rng.dirichlet([0.4] * 3)[:2], seen=rng.integers(5), age=rng.random(), id=id
            )
            for id in np.flatnonzero(rng.random(3) < 0.8)
        ]
        events += tracker.update(regions, time)
    events += tracker.close_all(time)
    assert len(events) > 30
    for id in {event.id for event in events}:
        life = [event for event in events if event.id == id]
        assert [event.phase for event in life] in LIVES
        assert len({event.action for event in life}) == 1
        assert all(0 <= event.start <= event.end <= event.time for event in life)

from types import SimpleNamespace

import numpy as np
import pytest
from support import LIVES

from streamdet.events import EventTracker
from streamdet.predictions import ActionPrediction, RegionPrediction

MODEL = SimpleNamespace(
    actions=("kick", "hug"),
    poselets=SimpleNamespace(names=("one",)),
    chains=SimpleNamespace(keyframes=4, likeness=lambda: np.ones((2, 2))),
    layer=SimpleNamespace(
        lead=np.array([0.5, 0.5]), tail=np.array([0.25, 2.0]), length=np.array([1.0, 3.0])
    ),
)
STEP = 0.25
KICK, NOTHING, GONE = [{"kick": 0.99}], [{}], []


def region(time, kick=0.0, hug=0.0, seen=4, age=0, alike=True, id=1, box=(0, 0, 100, 100), at=None):
    keyframes = tuple(time - age - 0.125 * np.arange(seen)[::-1])
    actions = {
        name: ActionPrediction(chance, chance, keyframes, alike and chance > 0.2, keyframes, 0)
        for name, chance in (("kick", kick), ("hug", hug))
    }
    return RegionPrediction(id, box, actions, np.ones(1), np.array([at or box]))


def play(*frames, forget=lambda *_: None):
    """Each frame lists the arguments of its regions. The first is at 10 s."""
    tracker = EventTracker(MODEL, np.zeros(2), forget)
    return [
        event
        for time, regions in zip(10 + STEP * np.arange(len(frames)), frames, strict=True)
        for event in tracker.update([region(time, **each) for each in regions], time)
    ]


def phases(events):
    return [(event.id, event.phase) for event in events]


def test_a_prefix_is_early_the_whole_chain_confirms_and_quiet_ends():
    lingering = [{"kick": 0.99, "alike": False}]
    events = play(
        [{"kick": 0.99, "seen": 2}], [{"kick": 0.99, "seen": 3}], KICK, *[lingering] * 3, NOTHING
    )
    assert [(e.phase, e.time, e.keyframes_seen) for e in events] == [
        ("early", 10, 2),
        ("confirmed", 10.5, 4),
        ("ended", 11.5, 4),
    ]
    assert (events[-1].start, events[-1].end) == (10 - 0.125 - 0.5, 10.5 + 0.25)


def test_a_wrong_guess_is_withdrawn_and_the_right_one_gets_its_own_id():
    events = play([{"kick": 0.99, "seen": 1}], [{"hug": 0.99}])
    assert phases(events) == [(1, "early"), (1, "withdrawn"), (2, "confirmed")]
    assert events[-1].action == "hug"


def test_a_dip_does_not_flicker_but_a_repeat_is_a_second_event():
    forgotten = []
    events = play(KICK, NOTHING, KICK, *[NOTHING] * 3, KICK, forget=lambda *a: forgotten.append(a))
    assert phases(events) == [(1, "confirmed"), (1, "ended"), (2, "confirmed")]
    assert forgotten == [(1, 10.5)]


def test_an_action_with_a_long_tail_ends_after_it_or_when_another_begins():
    assert play([{"hug": 0.99}], *[NOTHING] * 12)[-1].time == 12
    events = play([{"hug": 0.99}], *[NOTHING] * 3, [{"kick": 0.7, "seen": 1}])
    assert phases(events) == [(1, "confirmed"), (1, "ended"), (2, "early")]


def test_an_action_seen_for_all_its_usual_length_has_no_long_tail():
    assert play(*[[{"hug": 0.99}]] * 13, *[NOTHING] * 12)[-1].end == 13.5


def test_a_held_pose_is_confirmed_though_its_last_keyframe_never_settles():
    events = play(*[[{"kick": 0.8}]] * 4)
    assert [(e.phase, e.time) for e in events] == [("early", 10), ("confirmed", 10.75)]


def test_a_doubtful_chain_is_confirmed_only_once_it_has_settled():
    events = play([{"kick": 0.7}], [{"kick": 0.8}], [{"kick": 0.8, "age": STEP}])
    assert [(e.phase, e.time) for e in events] == [("early", 10), ("confirmed", 10.5)]


def test_frames_that_made_one_event_do_not_make_a_weaker_one():
    assert phases(play(KICK, [{"hug": 0.7, "age": 1}])) == [(1, "confirmed")]


def test_an_event_follows_its_region_into_a_merger_and_keeps_to_its_own_place():
    merged = [{"kick": 0.99, "id": 2, "box": (0, 0, 900, 100), "at": (-20, -20, 120, 120)}]
    events = play(KICK, merged, [{"id": 2}], GONE)
    assert phases(events) == [(1, "confirmed"), (1, "ended")]
    assert events[-1].box == (0, 0, 120, 100)


def test_a_pose_held_perfectly_still_is_one_event():
    events = play(KICK, *[GONE] * 20, NOTHING, KICK, *[NOTHING] * 4)
    assert phases(events) == [(1, "confirmed"), (1, "ended")]
    assert events[-1].end > 15
    assert phases(play(KICK, *[GONE] * 45)) == [(1, "confirmed"), (1, "ended")]


@pytest.mark.parametrize("seed", range(10))
def test_every_id_lives_a_lawful_life(seed):
    rng = np.random.default_rng(seed)
    tracker, events = EventTracker(MODEL, rng.normal(size=2), lambda *_: None), []
    for time in 2 + np.arange(600) / 5:
        regions = [
            region(
                time,
                *rng.dirichlet([0.3] * 3)[:2],
                seen=rng.integers(5),
                age=rng.random(),
                alike=rng.random() < 0.3,
                id=id,
                box=(70 * id, 0, 70 * id + 100, 100),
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

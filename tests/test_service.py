"""The service inside another program."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from support import assert_follows_the_contract, wait_until

from streamdet import Detector, load_model, open_source
from streamdet.capture.source import parse_source
from streamdet.site import service as service_module
from streamdet.site.service import Service
from streamdet.site.settings import CameraSettings

DAY = 86400


def camera(video, name="a", **settings):
    return CameraSettings(parse_source(f"{name}={video}"), "gestures", **settings)


def test_a_swapped_model_closes_events_and_keeps_ids_apart_and_zones(waving):
    messages, swapped, ids = [], [], []
    successor = replace(load_model("gestures"), actions=("new1", "new2", "new3"))

    def on_result(camera, frame, result):
        ids.extend(map(camera.event_id, result.events))
        if result.events and not swapped:
            swapped.append(frame.time)
            for each in service.cameras.values():
                each.swap_model(successor)
        if camera.model is successor and "ended" in [event.phase for event in result.events]:
            service.stop.set()

    everything = [[(0, 0), (640, 0), (640, 480), (0, 480)]]
    cameras = [camera(waving, loop=True), camera(waving, "blind", loop=True, ignore=everything)]
    service = Service(cameras, [messages.append], on_result=on_result)
    with service:
        assert service.stop.wait(120)
    assert_follows_the_contract(messages)
    first, closing, *later = [m for m in messages if m["type"] == "event"]
    assert (closing["id"], closing["time"]) == (first["id"], round(swapped[0], 3))
    assert {(m["camera"], m["action"][:3]) for m in later} == {("a", "new")}
    assert set(ids) == {first["id"], *(m["id"] for m in later)}
    assert service.cameras["a"].status["state"] == "stopped"


def test_overload_is_shared_and_said_and_builds_no_lag(waving, monkeypatch):
    update, messages = Detector.update, []
    monkeypatch.setattr(service_module, "usable_cores", lambda: 2)
    monkeypatch.setattr(Detector, "update", lambda *given: time.sleep(0.06) or update(*given))
    cameras = [camera(waving, f"cam{n}", realtime=True, loop=True) for n in range(6)]
    with Service(cameras, [messages.append]) as service:
        running = service.cameras.values()
        wait_until(
            lambda: all(c.status.get("overloaded") and c.status["analysed"] > 15 for c in running)
        )
        statuses = [each.status for each in running]
    counts = [each.status["analysed"] for each in running]
    assert min(counts) > 0.8 * max(counts)
    assert all(status["analysed_rate"] < 10 and status["latency"] < 1 for status in statuses)


def test_a_dead_worker_ends_the_run_aloud_with_events_closed(waving, caplog):
    def fail(camera, _frame, result):
        if camera.name == "a" and result.events:
            raise ZeroDivisionError

    messages = []
    cameras = [camera(waving, name, loop=True) for name in "ab"]
    with pytest.raises(ZeroDivisionError), Service(cameras, [messages.append], on_result=fail) as s:
        assert s.stop.wait(120)
    assert_follows_the_contract(messages)
    assert "ZeroDivisionError" in s.cameras["a"].status["reason"]
    assert "the analysis of a failed" in caplog.text


def test_the_other_outputs_outlive_a_broken_one(waving):
    def full_disk(message):
        if message["type"] == "event":
            raise OSError("no space")

    messages, before = [], threading.active_count()
    service = Service([camera(waving, loop=True)], [full_disk, messages.append])
    with pytest.raises(OSError, match="no space"), service:
        assert service.stop.wait(120)
    assert_follows_the_contract(messages)
    wait_until(lambda: threading.active_count() <= before)


def test_a_month_of_stream_time_costs_no_precision(waving):
    # A little off 15 a second, or 9 frames would tie with the 0.6 s that closes an event.
    frames = [replace(frame, time=1.003 * frame.time) for frame in open_source(waving)]
    detector, days = Detector(load_model("gestures")), []
    for start in (0, DAY, 7 * DAY, 31 * DAY):
        results = [detector.update(frame.image, start + 10 + frame.time) for frame in frames]
        events = [event for result in results for event in result.events] + detector.finish()
        chances = [a.probability for r in results for x in r.regions for a in x.actions.values()]
        days.append((np.array([(e.time, e.start, e.end) for e in events]) - start, chances))
    assert len(days[0][0]) >= 2
    for times, chances in days[1:]:
        np.testing.assert_allclose(times, days[0][0], rtol=0, atol=1e-6)
        np.testing.assert_allclose(chances, days[0][1], rtol=0, atol=1e-4)

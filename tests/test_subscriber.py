"""Subscribers over real sockets: nothing lost, nothing twice, and plain words when that fails."""

import asyncio
import json
import signal
import threading
from subprocess import PIPE

import pytest
import zmq
from support import SCHEMA, STREAMDET, wait_until
from talk import Speaker

from streamdet import AsyncSubscriber, StreamdetError, Subscriber
from streamdet.outputs import inbox, publisher, replay
from streamdet.outputs.publisher import Publisher


@pytest.fixture(autouse=True)
def no_wait_for_joiners(monkeypatch):
    monkeypatch.setattr(publisher, "JOINING_TIME", 0)


@pytest.fixture
def speaker(endpoint):
    with Publisher(endpoint) as sender:
        yield Speaker(sender.send)


def test_a_late_joiner_gets_every_page_of_what_it_missed(speaker, endpoint):
    for _ in range(2 * replay.PAGE + 5):
        speaker.event()
    with Subscriber(endpoint) as subscriber:
        assert speaker.hear(subscriber, len(speaker.events)) == speaker.events
        fresh = speaker.event()
        assert speaker.hear(subscriber, 1) == [fresh]


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({"topics": "event/cam1/"}, [0, 1]),
        ({"topics": ["event/cam10/wave/", "event/cam1/kick/"]}, [0, 3]),
        ({"cameras": "cam10"}, [2, 3]),
        ({"actions": ["wave"]}, [1, 3]),
        ({"cameras": ["cam1"], "actions": "kick"}, [0]),
    ],
)
def test_filters_hold_for_replayed_and_fresh_events(speaker, endpoint, choice, kept):
    with Subscriber(endpoint, **choice) as subscriber:
        for _ in range(2):
            events = [speaker.event(c, a) for c in ("cam1", "cam10") for a in ("kick", "wave")]
            assert speaker.hear(subscriber, len(kept)) == [events[n] for n in kept]
            speaker.prediction("cam2")


def test_history_can_be_skipped_or_resumed(speaker, endpoint):
    old = [speaker.event() for _ in range(3)]
    with Subscriber(endpoint, history=False) as new, Subscriber(endpoint, after=old[:1]) as resumed:
        speaker.meet(new)
        fresh = speaker.event()
        assert speaker.hear(new, 1) == [fresh]
        assert speaker.hear(resumed, 3) == [*old[1:], fresh]


def test_a_frozen_subscriber_holds_nothing_up_and_recovers_the_last_event(
    endpoint, spawn, monkeypatch
):
    monkeypatch.setattr(publisher, "BACKLOG", 10)
    with Publisher(endpoint) as sender:
        speaker = Speaker(sender.send)
        listener = spawn(*STREAMDET, "listen", endpoint, "--json", stdout=PIPE, stderr=PIPE)
        heard = []
        threading.Thread(target=heard.extend, args=[map(json.loads, listener.stdout)]).start()
        wait_until(lambda: speaker.status() and heard)
        listener.send_signal(signal.SIGSTOP)
        for _ in range(300):
            speaker.send(speaker.prediction() | {"padding": "x" * 100_000})  # fills TCP's buffers
            speaker.event()
        listener.send_signal(signal.SIGCONT)
        wait_until(lambda: speaker.status() and heard[-1].get("last_serial") == 300)
        listener.kill()
    assert [m for m in heard if m["type"] not in ("status", "prediction")] == speaker.events
    assert sum(m["type"] == "prediction" for m in heard) < 600, "nothing was dropped to recover"


def test_a_busy_program_loses_predictions_but_no_event(endpoint, monkeypatch):
    monkeypatch.setattr(inbox, "BACKLOG", 20)
    with Subscriber(endpoint) as subscriber:
        with Publisher(endpoint) as sender:
            speaker = Speaker(sender.send)
            speaker.meet(subscriber)
            for _ in range(200):
                speaker.prediction(), speaker.event()
            speaker.status(state="stopped")
        heard = []
        while (message := subscriber.receive(30)).get("state") != "stopped":
            heard.append(message)
    assert [m for m in heard if m["type"] == "event"] == speaker.events
    assert sum(m["type"] == "prediction" for m in heard) < 200


def test_a_gap_beyond_the_buffer_is_told(endpoint, caplog):
    with Publisher(endpoint, replay_events=5) as sender:
        speaker = Speaker(sender.send)
        events = [speaker.event() for _ in range(12)]
        with Subscriber(endpoint) as told, Subscriber(endpoint, topics="event/") as only_events:
            gap, *rest = speaker.hear(told, 6)
            assert rest == speaker.hear(only_events, 5) == events[7:]
    SCHEMA.validate(gap)
    assert (gap["type"], gap["missed"]) == ("gap", 7)
    assert caplog.text.count("7 event messages are lost") == 2


@pytest.mark.parametrize("clean", [True, False])
def test_a_restart_is_told_and_the_new_run_heard_from_its_start(endpoint, clean):
    with Subscriber(endpoint) as subscriber:
        with Publisher(endpoint) as sender:
            first = Speaker(sender.send)
            begun = first.event()
            first.hear(subscriber, 1)
            if clean:
                first.event(phase="ended", id=1), first.status(state="stopped")
        with Publisher(endpoint) as sender:
            second = Speaker(sender.send, "run2")
            missed = second.event()
            *_, notice, event = second.hear(subscriber, 2 + clean)
    SCHEMA.validate(notice)
    assert (notice["type"], notice["previous"], notice["clean"]) == ("restart", "run1", clean)
    assert notice["unclosed"] == ([] if clean else [begun["id"]])
    assert event == missed


def test_detectors_are_merged_under_asyncio(speaker, endpoint, tmp_path):
    async def listen(other):
        async with AsyncSubscriber(endpoint, f"ipc://{tmp_path}/s", actions="kick") as subscriber:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(subscriber.receive(), 0.01)
            sent = [who.event() for who in (speaker, other) for _ in range(3)]
            heard = []
            while len(heard) < 6:
                speaker.status(), other.status()
                heard += filter(None, [await subscriber.receive(0.05)])
            assert sorted(heard, key=lambda message: message["run"]) == sent
            asyncio.get_running_loop().call_later(0.05, other.event)
            async for message in subscriber:
                assert message == other.events[3]
                subscriber.close()

    with Publisher(f"ipc://{tmp_path}/s") as sender:
        asyncio.run(asyncio.wait_for(listen(Speaker(sender.send, "run2")), 30))


def test_replay_takes_prefixes_and_survives_nonsense(speaker):
    kick, _ = speaker.event(), speaker.event(action="wave")
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.rcvtimeo = 30_000
        socket.connect(speaker.status()["replay"])
        for nonsense in (b"\xff", b"[]", b'{"after": -1}', b'{"after": 0, "topics": [1]}'):
            socket.send(nonsense)
            assert "error" in socket.recv_json()
        socket.send_json({"after": 0, "topics": ["event/door/kick/"]})
        answer = socket.recv_json()
    assert answer == {"run": "run1", "missed": 0, "upto": 2, "more": False, "events": [kick]}


def test_a_stranger_s_message_is_an_error(endpoint):
    with zmq.Context.instance().socket(zmq.XPUB) as socket, Subscriber(endpoint) as subscriber:
        socket.bind(endpoint)
        assert socket.poll(30_000) and socket.recv()
        socket.send(b"event/hello")
        with pytest.raises(StreamdetError, match="not streamdet's"):
            subscriber.receive(30)


def test_closing_or_forgetting_a_subscriber_ends_its_threads(endpoint):
    Subscriber(endpoint).close()
    Subscriber(endpoint)
    wait_until(lambda: "subscriber" not in [thread.name for thread in threading.enumerate()])

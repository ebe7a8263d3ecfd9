"""The ordering of events, against a network that loses messages at random."""

import random

import pytest
from talk import Speaker

from streamdet.outputs.sequence import Sequencer


@pytest.mark.parametrize("seed", range(40))
def test_each_event_comes_once_and_in_order_or_is_counted_as_lost(seed):
    rng = random.Random(seed)
    size, answers = rng.choice([(3, 1), (500, 1), (500, 0.5), (500, 0)])
    speaker, heard, arrived = Speaker(lambda _: None), [], []

    def fetch(_, after):
        forgotten = max(0, len(speaker.events) - size)
        events = speaker.events[max(after, forgotten) :][:4]
        answer = {"run": "run1", "events": events}
        return answer if rng.random() < answers else None

    def status():
        return speaker.status() | {"last_serial": len(speaker.events), "replay": "there"}

    def event():
        speaker.event().update(serial=len(speaker.events))
        return speaker.events[-1]

    sequencer = Sequencer(fetch)
    for _ in range(30):
        burst = [rng.choice([event, event, status])() for _ in range(rng.randrange(12))]
        for message in burst[rng.randrange(12) :]:
            arrived.append(message)
            heard += sequencer.take(message)
    heard += sequencer.take(status())

    serial = 0
    for message in heard:
        serial += message.get("missed", message["type"] == "event")
        assert message.get("serial", message.get("last_serial", serial)) == serial
    assert serial == len(speaker.events)
    assert all(message in heard for message in arrived)
    assert any(m["type"] == "gap" for m in heard) == ((size, answers) != (500, 1))

"""Matching the events of an untrimmed video to its labels, by the rules in docs/training.md."""

from collections.abc import Sequence
from typing import NamedTuple

from streamdet.boxes import holds_centre
from streamdet.events import Event, EventTracker
from streamdet.model import Model
from streamdet.predictions import Predictor
from streamdet.training.footage import Footage
from streamdet.training.labels import Label

SLACK = 0.5


class Tally(NamedTuple):
    seconds: float
    labels: int
    earliness: list[float]  # of each hit
    false_alarms: int
    early: int  # ids that had an early message
    early_hits: int
    withdrawn: int


def detect(model: Model, footage: Footage) -> list[Event]:
    """The events that a `Detector` gives for this video."""
    predictor, tracker = Predictor(model), EventTracker(model)
    events = []
    for views, time in footage.replay():
        events += tracker.update(predictor.update(views, time), time)
    return events + tracker.close_all(time)


def match(events: Sequence[Event], labels: Sequence[Label], duration: float) -> Tally:
    first = {event.id: event for event in reversed(events)}
    detections = sorted((e for e in events if e.phase == "ended"), key=lambda event: event.id)
    unmatched, earliness = list(labels), {}
    for event in detections:
        if label := next((one for one in unmatched if _fits(event, one, duration)), None):
            unmatched.remove(label)
            start, end = label.span(duration)
            earliness[event.id] = max(0.0, first[event.id].time - start) / (end - start)
    early = {event.id for event in events if event.phase == "early"}
    return Tally(
        seconds=duration,
        labels=len(labels),
        earliness=list(earliness.values()),
        false_alarms=len(detections) - len(earliness),
        early=len(early),
        early_hits=len(early & earliness.keys()),
        withdrawn=sum(event.phase == "withdrawn" for event in events),
    )


def _fits(event: Event, label: Label, duration: float) -> bool:
    start, end = label.span(duration)
    return (
        event.action == label.action
        and start - SLACK <= (event.start + event.end) / 2 <= end + SLACK
        and (label.box is None or holds_centre(label.box, event.box))
    )

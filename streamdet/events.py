"""Turning each region's predictions into events that open once and always close."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from streamdet.boxes import Box, overlap, union
from streamdet.model import Model
from streamdet.predictions import ActionPrediction, RegionPrediction

EARLY_ABOVE = 0.35
CONFIRM_ABOVE = 0.5
CLOSE_BELOW = 0.25
# While a chain still gains keyframes, a like action may overtake it: a kick begins as a punch does.
SETTLE_SECONDS = 0.25
CERTAIN_ABOVE = 0.97

Phase = Literal["early", "confirmed", "ended", "withdrawn"]


@dataclass(frozen=True)
class Event:
    id: int
    phase: Phase
    action: str
    confidence: float
    time: float
    start: float
    end: float
    keyframes_seen: int
    keyframes_total: int
    box: Box


class EventTracker:
    """Holds at most one open event for each region."""

    def __init__(self, model: Model) -> None:
        self._lead = dict(zip(model.actions, model.layer.lead.tolist(), strict=True))
        self._tail = dict(zip(model.actions, model.layer.tail.tolist(), strict=True))
        self._keyframes = model.chains.keyframes
        self._ids = count(1)
        self._open: dict[int, Event] = {}
        self._spent: dict[int, Event] = {}  # each region's last confirmed event, once closed

    def update(self, regions: Sequence[RegionPrediction], time: float) -> list[Event]:
        """The events that changed phase."""
        changes = self._rehome(regions, time)
        self._spent = {r.id: self._spent[r.id] for r in regions if r.id in self._spent}
        for region in regions:
            if region.id in self._open:
                changes += self._advance(region, time)
            if region.id not in self._open:
                changes += self._begin(region, time)
        return changes

    def close_all(self, time: float) -> list[Event]:
        return [self._close(region, time) for region in list(self._open)]

    def _rehome(self, regions: Sequence[RegionPrediction], time: float) -> list[Event]:
        """An event whose region is gone moves to the one that swallowed it, or closes."""
        closed = []
        for lost in sorted(self._open.keys() - {region.id for region in regions}):
            box = self._open[lost].box
            heirs = [r.id for r in regions if r.id not in self._open and overlap(r.box, box)]
            if heirs:
                self._open[heirs[0]] = self._open.pop(lost)
            else:
                closed.append(self._close(lost, time))
        return closed

    def _begin(self, region: RegionPrediction, time: float) -> list[Event]:
        action, best = max(region.actions.items(), key=lambda item: item[1].probability)
        if best.probability < EARLY_ABOVE or not best.keyframes:
            return []
        spent = self._spent.get(region.id)
        if spent and best.keyframes[0] <= spent.end and best.probability <= spent.confidence:
            return []  # a weaker reading of frames that are already explained
        start = max(0.0, best.keyframes[0] - self._lead[action])
        event = Event(
            next(self._ids), "early", action, best.probability, time, start, time,
            best.keyframes_seen, self._keyframes, region.box,
        )  # fmt: skip
        self._open[region.id] = event
        return self._advance(region, time) or [event]

    def _advance(self, region: RegionPrediction, time: float) -> list[Event]:
        event = self._open[region.id]
        now = region.actions[event.action]
        if now.probability < CLOSE_BELOW:
            return [self._close(region.id, time)]
        if now.keyframes and now.probability > EARLY_ABOVE:
            event = replace(
                event,
                confidence=max(event.confidence, now.probability),
                end=max(event.end, now.keyframes[-1]),
                keyframes_seen=max(event.keyframes_seen, now.keyframes_seen),
                box=union(event.box, region.box) if now.keyframes[-1] == time else event.box,
            )
        complete = now.keyframes_seen == self._keyframes and now.probability >= CONFIRM_ABOVE
        confirms = event.phase == "early" and complete and _is_settled(now, time)
        if confirms:
            event = replace(event, phase="confirmed", time=time, end=time)
        self._open[region.id] = event
        return [event] if confirms else []

    def _close(self, region: int, time: float) -> Event:
        event = self._open.pop(region)
        phase: Phase = "withdrawn"
        if event.phase == "confirmed":
            phase, self._spent[region] = "ended", event
        end = min(time, event.end + self._tail[event.action])
        return replace(event, phase=phase, time=time, end=end)


def _is_settled(action: ActionPrediction, time: float) -> bool:
    return action.probability >= CERTAIN_ABOVE or time - action.keyframes[-1] >= SETTLE_SECONDS

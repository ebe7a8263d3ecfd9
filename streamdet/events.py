"""Turning each region's predictions into events that open once and always close."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from streamdet.boxes import Box, intersection, overlap, union
from streamdet.features.observer import LONGEST_GAP
from streamdet.features.regions import PAUSE
from streamdet.keyframes.layer import QUIET
from streamdet.model import Model
from streamdet.predictions import ActionPrediction, RegionPrediction

EARLY_MARGIN, CLOSING_MARGIN = 0.5, -1.0  # logits from an action's threshold
# While a chain still gains keyframes, a like action may overtake it: a kick begins as a punch does.
SETTLE_SECONDS = 0.09
LONGEST_SETTLING = 0.3  # in a held pose, the last keyframe is always the newest frame
CERTAIN_ABOVE = 0.97
SHORT_TAIL = 0.5
LOCATING_POSELETS = 4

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


class _Rules(NamedTuple):
    """What training settled for one action."""

    early_above: float
    confirmed_above: float
    closed_below: float
    lead: float
    tail: float
    length: float
    poselet_weights: np.ndarray


@dataclass
class _Life:
    event: Event
    alike_at: float  # the last frame that was part of the action
    seen_at: float  # the last frame that had its region
    odds: float  # the highest so far
    whole_at: float = math.inf  # when all keyframes had first been seen
    spent: bool = False  # its chains are forgotten, and only the action's usual tail is left


class EventTracker:
    """Holds at most one open event for each region."""

    def __init__(
        self, model: Model, logits: np.ndarray, forget: Callable[[int, float], None]
    ) -> None:
        """`forget` is told of a region and the time up to which an event has explained it."""
        weights = model.chains.likeness()[:, : len(model.poselets.names)].clip(0)
        bars = (expit(logits + margin) for margin in (EARLY_MARGIN, 0, CLOSING_MARGIN))
        extents = (
            each.tolist() for each in (model.layer.lead, model.layer.tail, model.layer.length)
        )
        rules = map(_Rules, *bars, *extents, weights)
        self._rules = dict(zip(model.actions, rules, strict=True))
        self._keyframes = model.chains.keyframes
        self._forget = forget
        self._ids = count(1)
        self._lives: dict[int, _Life] = {}
        self._time = 0.0

    @property
    def open(self) -> dict[int, Event]:
        """By region."""
        return {region: life.event for region, life in self._lives.items()}

    def update(self, regions: Sequence[RegionPrediction], time: float) -> list[Event]:
        """The events that changed phase."""
        changes = self.close_all(time) if time - self._time > LONGEST_GAP else []
        self._time = time
        changes += self._rehome(regions, time)
        for region in regions:
            if region.id in self._lives:
                changes += self._advance(region, time)
            changes += self._begin(region, time)
            self._spend(region.id, time)
        return changes

    def close_all(self, time: float) -> list[Event]:
        return [self._close(region, time) for region in list(self._lives)]

    def _rehome(self, regions: Sequence[RegionPrediction], time: float) -> list[Event]:
        """An event whose region is gone moves to the one that swallowed it, waits, or closes."""
        closed = []
        for lost in sorted(self._lives.keys() - {region.id for region in regions}):
            life = self._lives[lost]
            covering = [region.id for region in regions if overlap(region.box, life.event.box)]
            heirs = [region for region in covering if region not in self._lives]
            # A pose held so still that its region rests is still being held.
            held = life.event.phase == "confirmed" and life.alike_at == life.seen_at
            if heirs:
                self._lives[heirs[0]] = self._lives.pop(lost)
            elif covering or not held or time - life.seen_at > PAUSE:
                closed.append(self._close(lost, time))
        return closed

    def _begin(self, region: RegionPrediction, time: float) -> list[Event]:
        action, best = max(region.actions.items(), key=lambda item: item[1].probability)
        rules, life = self._rules[action], self._lives.get(region.id)
        confirms = best.probability >= rules.confirmed_above and self._is_complete(best, time)
        if not (confirms or (best.keyframes and best.probability >= rules.early_above)):
            return []
        if life and not life.spent and (action == life.event.action or best.odds <= life.odds):
            return []
        closed = [self._close(region.id, time)] if life else []
        event = Event(
            next(self._ids), "confirmed" if confirms else "early", action, best.probability, time,
            max(0.0, best.keyframes[0] - rules.lead), time, best.keyframes_seen, self._keyframes,
            _locate(region, rules),
        )  # fmt: skip
        self._lives[region.id] = _Life(event, best.keyframes[-1], time, best.odds)
        return [*closed, event]

    def _advance(self, region: RegionPrediction, time: float) -> list[Event]:
        life = self._lives[region.id]
        event, rules = life.event, self._rules[life.event.action]
        now = region.actions[event.action]
        likely = now.probability >= rules.closed_below
        if life.alike_at == life.seen_at and time - life.seen_at > QUIET:
            life.alike_at = time  # the pose was held while its region rested
        life.seen_at = time
        if not life.spent:
            if now.alike and likely:
                life.alike_at = time
                event = replace(event, box=union(event.box, _locate(region, rules)))
            life.odds = max(life.odds, now.odds)
            life.event = replace(
                event,
                confidence=max(event.confidence, now.probability),
                keyframes_seen=max(event.keyframes_seen, now.keyframes_seen),
            )
        if event.phase == "early":
            if now.keyframes_seen == self._keyframes:
                life.whole_at = min(life.whole_at, time)
            if likely and self._is_complete(now, time, life.whole_at):
                life.alike_at = max(life.alike_at, now.keyframes[-1])
                life.event = replace(life.event, phase="confirmed", time=time, end=time)
                return [life.event]
            return [] if likely else [self._close(region.id, time)]
        over = life.spent and time >= _end(life, rules)
        return [self._close(region.id, time)] if over else []

    def _spend(self, region: int, time: float) -> None:
        life = self._lives.get(region)
        if life and life.event.phase == "confirmed" and time - life.alike_at >= QUIET:
            life.spent = True
            self._forget(region, life.alike_at)

    def _is_complete(
        self, action: ActionPrediction, time: float, whole_at: float = math.inf
    ) -> bool:
        return action.keyframes_seen == self._keyframes and (
            action.probability >= CERTAIN_ABOVE
            or time - action.keyframes[-1] >= SETTLE_SECONDS
            or time - whole_at >= LONGEST_SETTLING
        )

    def _close(self, region: int, time: float) -> Event:
        life = self._lives.pop(region)
        event = life.event
        phase: Phase = "ended" if event.phase == "confirmed" else "withdrawn"
        end = min(time, _end(life, self._rules[event.action]))
        return replace(event, phase=phase, time=time, end=max(end, event.start))


def _end(life: _Life, rules: _Rules) -> float:
    """A long tail is a part that seldom looks like the action. If it did, it has passed."""
    left = life.event.start + rules.length - life.alike_at
    return life.alike_at + min(rules.tail, max(left, SHORT_TAIL))


def _locate(region: RegionPrediction, rules: _Rules) -> Box:
    """Where the poselets that speak for the action are: a region may hold bystanders too."""
    telling = np.argsort(rules.poselet_weights * region.activations)[-LOCATING_POSELETS:]
    box = reduce(union, map(tuple, region.poselet_boxes[telling].tolist()))
    return intersection(box, region.box) if overlap(box, region.box) else region.box

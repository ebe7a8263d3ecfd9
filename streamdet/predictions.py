"""Each region's poselets in, its action probabilities out: one dynamic program for each region."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamdet.boxes import Box, overlap
from streamdet.keyframes.chains import LEAST_GAP
from streamdet.keyframes.descriptor import Describer
from streamdet.keyframes.dp import IncrementalDP
from streamdet.keyframes.layer import probabilities
from streamdet.model import Model
from streamdet.poselets.bank import Sighting


class ActionPrediction(NamedTuple):
    probability: float
    odds: float  # log odds against background
    keyframes: tuple[float, ...]  # the times of those seen so far
    alike: bool  # whether this frame, taken alone, looks like a part of the action
    chain: tuple[float, ...]  # the times of the best whole chain of late, however poor
    score: float  # that chain's, by Eq 1

    @property
    def keyframes_seen(self) -> int:
        return len(self.keyframes)


@dataclass(frozen=True)
class RegionPrediction:
    id: int
    box: Box
    actions: dict[str, ActionPrediction]
    activations: np.ndarray  # of each poselet; positive means present
    poselet_boxes: np.ndarray


class Moment(NamedTuple):
    """A recent frame of a region, kept so that a chain through it can be explained."""

    time: float
    sighting: Sighting
    descriptor: np.ndarray


class _Trail:
    """What is remembered of one region."""

    def __init__(self, model: Model) -> None:
        self.describer = Describer(len(model.poselets.names))
        self.program = IncrementalDP(model.chains)
        self.moments: deque[Moment] = deque()
        self.best_odds = -math.inf
        self.seen_since = [math.inf] * len(model.actions)


class Predictor:
    def __init__(self, model: Model, thresholds: np.ndarray) -> None:
        """A keyframe counts as seen once its probability reaches the action's threshold."""
        self._model, self._thresholds = model, thresholds[:, None]
        self._reach = model.chains.keyframes * float(model.chains.tau.max())
        self._likeness = model.chains.likeness()
        self._trails: dict[int, _Trail] = {}

    def update(self, sightings: Sequence[Sighting], time: float) -> list[RegionPrediction]:
        before, present = self._trails, {sighting.region.id for sighting in sightings}
        self._trails = {}
        for region, _, _ in sightings:
            # A region that swallowed others goes on with the best chains among them.
            parts = [
                id
                for id, trail in before.items()
                if id == region.id
                or (
                    id not in present and overlap(region.box, trail.moments[-1].sighting.region.box)
                )
            ]
            heir = max(parts, key=lambda id: before[id].best_odds, default=None)
            self._trails[region.id] = _Trail(self._model) if heir is None else before.pop(heir)
        return [self._predict(sighting, time) for sighting in sightings]

    def forget(self, region: int, until: float) -> None:
        """Frames that made one event are not to make another."""
        self._trails[region].program.forget(until)

    def moments(self, region: int, times: Sequence[float]) -> list[Moment]:
        """The frames of a chain in this region's latest prediction."""
        by_time = {moment.time: moment for moment in self._trails[region].moments}
        return [by_time[time] for time in times]

    def _predict(self, sighting: Sighting, time: float) -> RegionPrediction:
        model, trail = self._model, self._trails[sighting.region.id]
        descriptor = trail.describer.update(sighting.activations, time)
        trail.moments.append(Moment(time, sighting, descriptor))
        while time - trail.moments[0].time > self._reach + 1e-6:
            trail.moments.popleft()

        scores, times = trail.program.update(descriptor, time)
        odds = model.layer.odds(scores)
        chances = probabilities(odds) * np.isfinite(scores)
        # The prefix that is surest of some action speaks for all, so that they sum to 1 at most.
        surest = chances.argmax() % chances.shape[1]
        trail.best_odds = max(odds[:, surest].tolist())
        actions = {
            name: ActionPrediction(
                chance[surest],
                sum(each) / len(each),
                tuple(paths[seen - 1][:seen]),
                alike,
                tuple(paths[-1]) if score > -math.inf else (),
                score,
            )
            for name, chance, each, paths, seen, alike, score in zip(
                model.actions,
                chances.tolist(),
                odds.tolist(),
                times.tolist(),
                _count_seen(chances >= self._thresholds, trail.seen_since, time),
                (self._likeness @ descriptor > model.layer.like_above).tolist(),
                scores[:, -1].tolist(),
                strict=True,
            )
        }
        region, activations, boxes = sighting
        return RegionPrediction(region.id, region.box, actions, activations, boxes)


def _count_seen(reached: np.ndarray, since: list[float], time: float) -> list[int]:
    """One strong frame lifts every prefix, but keyframes can only come one after another."""
    counts = []
    for action, prefixes in enumerate(reached.tolist()):
        if True in prefixes:
            since[action] = min(since[action], time)
            longest = len(prefixes) - prefixes[::-1].index(True)
            counts.append(min(longest, 1 + int((time - since[action]) // LEAST_GAP)))
        else:
            since[action] = math.inf
            counts.append(0)
    return counts

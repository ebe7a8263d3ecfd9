"""Naming the action in a trimmed clip, from all of it or from its first seconds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamdet.features.observer import View
from streamdet.keyframes.layer import probabilities
from streamdet.model import Model
from streamdet.poselets.bank import Poselets, Scorer, Sighting
from streamdet.recogniser import Recogniser
from streamdet.training.labels import BACKGROUND

SHARES = tuple(tenths / 10 for tenths in range(1, 11))

Sighted = Iterable[tuple[Sequence[Sighting], float]]


class Verdict(NamedTuple):
    action: str
    confidence: float


class ClipOutcome(NamedTuple):
    action: str
    named: dict[float, str]  # from each of the shares


def sight_all(poselets: Poselets, frames: Iterable[tuple[list[View], float]]) -> Sighted:
    scorer = Scorer(poselets)
    return ((scorer.update(views), time) for views, time in frames)


class Evidence:
    """The odds of each action through a clip, as they were known at the time."""

    def __init__(self, model: Model, frames: Sighted) -> None:
        predictor = Recogniser(model).predictor
        self._actions = model.actions
        self._odds = [
            (time, [action.odds for action in region.actions.values()])
            for sightings, time in frames
            for region in predictor.update(sightings, time)
        ]

    def verdict(self, seconds: float) -> Verdict:
        """The action whose odds rose highest by then; background only if nothing has moved."""
        seen = [odds for time, odds in self._odds if time < seconds]
        if not seen:
            return Verdict(BACKGROUND, 1.0)
        peaks = np.max(seen, axis=0)
        return Verdict(self._actions[peaks.argmax()], float(probabilities(peaks, axis=0).max()))

    def outcome(self, action: str, duration: float) -> ClipOutcome:
        return ClipOutcome(action, {s: self.verdict(s * duration).action for s in SHARES})

"""Naming the action in a trimmed clip, from all of it or from its first seconds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamdet.features.observer import View
from streamdet.keyframes.layer import probabilities
from streamdet.model import Model
from streamdet.predictions import Predictor
from streamdet.training.labels import BACKGROUND


class Verdict(NamedTuple):
    action: str
    confidence: float


class Evidence:
    """The odds of each action through a clip, as they were known at the time."""

    def __init__(self, model: Model, frames: Iterable[tuple[list[View], float]]) -> None:
        predictor = Predictor(model)
        self._actions = model.actions
        self._odds = [
            (time, [action.odds for action in region.actions.values()])
            for views, time in frames
            for region in predictor.update(views, time)
        ]

    def verdict(self, seconds: float) -> Verdict:
        """The action whose odds rose highest by then; background only if nothing has moved."""
        seen = [odds for time, odds in self._odds if time < seconds]
        if not seen:
            return Verdict(BACKGROUND, 1.0)
        peaks = np.max(seen, axis=0)
        return Verdict(self._actions[peaks.argmax()], float(probabilities(peaks).max()))

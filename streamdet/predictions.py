"""The half of the detector that needs a model: described regions in, predictions out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamdet.boxes import Box
from streamdet.features.observer import View
from streamdet.keyframes.dp import IncrementalDP
from streamdet.keyframes.layer import probabilities
from streamdet.model import Model


@dataclass(frozen=True)
class ActionPrediction:
    probability: float
    odds: float  # log odds against background
    keyframes: tuple[float, ...]  # the times of those seen so far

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


class Predictor:
    """Keeps one dynamic program for each region."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._programs: dict[int, IncrementalDP] = {}

    def update(self, views: Sequence[View], time: float) -> list[RegionPrediction]:
        self._programs = {
            region.id: self._programs.get(region.id) or IncrementalDP(self._model.chains)
            for region, _ in views
        }
        return [self._predict(view, time) for view in views]

    def _predict(self, view: View, time: float) -> RegionPrediction:
        model = self._model
        activations, boxes = model.poselets.score(view.cells)
        scores, times = self._programs[view.region.id].update(activations, time)
        odds = model.layer.odds(scores)
        chances, seen = probabilities(odds).tolist(), model.layer.keyframes_seen(scores).tolist()
        actions = {
            name: ActionPrediction(chances[a], float(odds[a]), tuple(times[a, n - 1, :n].tolist()))
            for a, (name, n) in enumerate(zip(model.actions, seen, strict=True))
        }
        return RegionPrediction(view.region.id, view.region.box, actions, activations, boxes)

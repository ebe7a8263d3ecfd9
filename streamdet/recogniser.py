"""The half of the detector that needs a model: described regions in, predictions and events out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scipy.special import expit

from streamdet.errors import StreamdetError
from streamdet.events import Event, EventTracker
from streamdet.features.observer import View
from streamdet.model import Model
from streamdet.poselets.bank import Scorer, Sighting
from streamdet.predictions import Predictor, RegionPrediction
from streamdet.proposals.candidates import Proposal

USUAL_SENSITIVITY = 0.5
SEEN_MARGIN = -2.0  # logits from an action's threshold, at which a prefix of its chain is seen
SENSITIVITY_SPAN = 6.0  # the logits by which thresholds fall from sensitivity 0 to 1


@dataclass(frozen=True)
class Result:
    time: float
    regions: list[RegionPrediction]
    events: list[Event]  # those that changed phase in this frame
    proposals: list[Proposal] = field(default_factory=list)  # if a `Detector` was asked for them


class Recogniser:
    def __init__(self, model: Model, sensitivity: float = USUAL_SENSITIVITY) -> None:
        if not 0 <= sensitivity <= 1:
            raise StreamdetError(
                f"the sensitivity is {sensitivity}; give 0 to 1, where 0.5 is usual"
            )
        logits = model.layer.threshold - SENSITIVITY_SPAN * (sensitivity - USUAL_SENSITIVITY)
        self.model = model
        self._scorer = Scorer(model.poselets)
        self.predictor = Predictor(model, expit(logits + SEEN_MARGIN))
        self.tracker = EventTracker(model, logits, self.predictor.forget)

    def update(self, views: Sequence[View], time: float) -> Result:
        return self.interpret(self._scorer.update(views), time)

    def interpret(self, sightings: Sequence[Sighting], time: float) -> Result:
        regions = self.predictor.update(sightings, time)
        return Result(time, regions, self.tracker.update(regions, time))

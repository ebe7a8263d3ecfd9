"""Frames and times in, predictions and events out. No thread, socket or clock inside."""

import math
from collections.abc import Sequence

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.events import Event
from streamdet.features.observer import Observer
from streamdet.features.zones import Polygon, Zones
from streamdet.model import Model
from streamdet.proposals.candidates import Proposal
from streamdet.proposals.unclaimed import Unclaimed
from streamdet.recogniser import USUAL_SENSITIVITY, Recogniser, Result

LONGEST_SIDE = 8192


class Detector:
    """Follows one camera. Detectors may share a model."""

    def __init__(
        self,
        model: Model,
        *,
        sensitivity: float = USUAL_SENSITIVITY,
        watch: Sequence[Polygon] = (),
        ignore: Sequence[Polygon] = (),
        proposals: bool = False,
    ) -> None:
        """With `proposals`, results also hold activity that no known action claims."""
        self.model = model
        self._observer = Observer(Zones(watch, ignore))
        self.recogniser = Recogniser(model, sensitivity)
        self._unclaimed = Unclaimed(model.dictionary) if proposals else None
        self.last_proposals: list[Proposal] = []  # those that the latest `finish` settled
        self._time = -math.inf

    def update(self, image: np.ndarray, time: float) -> Result:
        """Analyse a BGR frame taken at `time`, in seconds."""
        _check_image(image)
        if not (math.isfinite(time) and time >= self._time):
            raise StreamdetError(
                f"time {time} follows {self._time}; give seconds that never go back, "
                "and use a new Detector for a new video"
            )
        self._time = time = float(time)
        views = self._observer.update(image, time)
        result = self.recogniser.update(views, time)
        if self._unclaimed:
            still_open = self.recogniser.tracker.open.values()
            result.proposals.extend(self._unclaimed.update(views, time, result.events, still_open))
        return result

    def finish(self) -> list[Event]:
        """Close the open events at an end or a break in the stream. `update` may follow."""
        self._observer.reset()
        closed = self.recogniser.tracker.close_all(self._time)
        if self._unclaimed:
            self.last_proposals = self._unclaimed.finish(self._time, closed)
        return closed


def warm_up(model: Model) -> None:
    """Compile every kernel now, rather than while a camera's frames are waiting."""
    detector = Detector(model)
    for step in range(3):
        image = np.zeros((96, 128, 3), np.uint8)
        image[16:80, 16 + 16 * step : 48 + 16 * step] = 255
        detector.update(image, step / 10)


def _check_image(image: np.ndarray) -> None:
    if not isinstance(image, np.ndarray):
        raise StreamdetError(f"a frame is a {type(image).__name__}; give a BGR NumPy array")
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise StreamdetError(
            f"a frame is {image.dtype} of shape {image.shape}; give uint8 BGR, (height, width, 3)"
        )
    if image.size == 0 or max(image.shape) > LONGEST_SIDE:
        raise StreamdetError(f"a frame has shape {image.shape}; sides must be 1 to {LONGEST_SIDE}")

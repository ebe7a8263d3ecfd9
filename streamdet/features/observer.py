"""The half of the detector that needs no model: frames in, described regions out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import CellExtractor, Cells
from streamdet.features.pyramid import Pyramid
from streamdet.features.regions import Region, RegionTracker

MOTION_INTERVAL = 0.06  # motion is measured over at least this many seconds, at any frame rate
LONGEST_GAP = 1.0  # after a longer one, the scene is taken as new


class View(NamedTuple):
    """One region in one frame."""

    region: Region
    cells: Cells


class Observer:
    def __init__(self) -> None:
        self._tracker = RegionTracker()
        self._extractor = CellExtractor()
        self._recent: deque[Pyramid] = deque()

    def reset(self) -> None:
        self._recent.clear()
        self._tracker.reset()

    def update(self, image: np.ndarray, time: float) -> list[View]:
        frame, recent = Pyramid(image, time), self._recent
        if recent and not _continues(recent[-1], frame):
            self.reset()
        recent.append(frame)
        while len(recent) > 1 and time - recent[1].time >= MOTION_INTERVAL:
            recent.popleft()
        earlier = recent[0]
        if time - earlier.time < MOTION_INTERVAL:
            return []
        return [
            View(region, self._extractor.extract(earlier, frame, region.box))
            for region in self._tracker.update(earlier, frame)
        ]


def _continues(last: Pyramid, frame: Pyramid) -> bool:
    same_size = (last.width, last.height) == (frame.width, frame.height)
    return same_size and frame.time - last.time <= LONGEST_GAP

"""The half of the detector that needs no model: frames in, described regions out."""

from collections import deque
from itertools import count
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import Cells, describe, size_of
from streamdet.features.motion import MotionFinder
from streamdet.features.pyramid import Pyramid
from streamdet.features.regions import Region, RegionTracker
from streamdet.features.zones import Zones

MOTION_INTERVAL = 0.06  # motion is measured over at least this many seconds, at any frame rate
LONGEST_GAP = 1.0  # after a longer one, the scene is taken as new
RESTING_MOTION = 0.001  # the share of a region's square under which it is at rest
LONGEST_REST = 0.45  # seconds for which a region at rest keeps its cells


class View(NamedTuple):
    """One region in one frame. While it rests, its cells are the same object."""

    region: Region
    cells: Cells


class Observer:
    def __init__(self, zones: Zones | None = None) -> None:
        self._zones = zones or Zones()
        self._ids = count(1)
        self.reset()

    def reset(self) -> None:
        self._recent: deque[Pyramid] = deque()
        self._motion = MotionFinder()
        self._resting: dict[int, tuple[Cells, float]] = {}
        self._tracker = RegionTracker(self._ids, self._zones)

    def update(self, image: np.ndarray, time: float) -> list[View]:
        frame = Pyramid(image, time)
        if self._recent and not _continues(self._recent[-1], frame):
            self.reset()
        recent = self._recent
        recent.append(frame)
        while len(recent) > 1 and time - recent[1].time >= MOTION_INTERVAL:
            recent.popleft()
        if time - recent[0].time < MOTION_INTERVAL:
            return []
        earlier, moving = self._motion.update(recent[0], frame)
        regions = self._tracker.update(moving, frame.thumbnail_step, time)
        rested, self._resting = self._resting, {}
        views = []
        for region in regions:
            cells, since = rested.get(region.id, (None, time))
            is_resting = region.motion < RESTING_MOTION * size_of(region.box) ** 2
            if cells is None or not is_resting or time - since > LONGEST_REST:
                cells, since = describe(earlier, frame, region.box), time
            if is_resting:
                self._resting[region.id] = cells, since
            views.append(View(region, cells))
        return views


def _continues(last: Pyramid, frame: Pyramid) -> bool:
    same_size = (last.width, last.height) == (frame.width, frame.height)
    return same_size and frame.time - last.time <= LONGEST_GAP

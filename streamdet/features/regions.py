"""Finding the areas of a scene that moved lately, and following them from frame to frame."""

from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from streamdet.boxes import Box, area, overlap, union
from streamdet.features.pyramid import Pyramid

MEMORY = 1.5  # seconds for which a pixel that moved stays active
LEAST_CHANGE = 6  # grey levels
LEAST_SIDE = 24  # source pixels
REACH_ACROSS, REACH_DOWN = 0.5, 0.25  # patches this close, in heights of the taller, are one region
MOST_PATCHES = 48
MOST_REGIONS = 8


@dataclass(frozen=True)
class Region:
    id: int
    box: Box
    motion: float  # the area, in source pixels, that is changing right now


class RegionTracker:
    def __init__(self) -> None:
        self._ids = count(1)
        self.reset()

    def reset(self) -> None:
        self._moved_at: np.ndarray | None = None
        self._regions: list[Region] = []

    def update(self, earlier: Pyramid, frame: Pyramid) -> list[Region]:
        moving = _changed(earlier.thumbnail, frame.thumbnail)
        if self._moved_at is None:
            self._moved_at = np.full(moving.shape, -np.inf)
        self._moved_at[moving] = frame.time
        step = frame.thumbnail_step
        found = []
        for x1, y1, x2, y2 in _group(_patches(self._moved_at > frame.time - MEMORY)):
            if max(x2 - x1, y2 - y1) * step >= LEAST_SIDE:
                changing = np.count_nonzero(moving[int(y1) : int(y2), int(x1) : int(x2)])
                found.append(((x1 * step, y1 * step, x2 * step, y2 * step), changing * step**2))
        found.sort(key=lambda candidate: -area(candidate[0]))
        self._regions = self._identify(found[:MOST_REGIONS])
        return self._regions

    def _identify(self, found: list[tuple[Box, float]]) -> list[Region]:
        """Largest first, each takes the id of the earlier region it covers the most of."""
        unclaimed = {region.id: region.box for region in self._regions}
        regions = []
        for box, motion in found:
            shared, known = max(
                ((overlap(box, b), i) for i, b in unclaimed.items()), default=(0, 0)
            )
            if shared:
                del unclaimed[known]
            regions.append(Region(known if shared else next(self._ids), box, motion))
        return regions


def _changed(earlier: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Pixels that differ by more than the scene's noise and its change of exposure."""
    before, after = earlier[::4, ::4].ravel(), now[::4, ::4].ravel()
    gain = _median((after + np.float32(8)) / (before + np.float32(8)))
    change = cv2.absdiff(now, cv2.addWeighted(earlier, gain, earlier, 0, 8 * gain - 8))
    threshold = max(LEAST_CHANGE, 4 * _median(change[::4, ::4].ravel()))
    _, changed = cv2.threshold(change, threshold, 255, cv2.THRESH_BINARY)
    return cv2.medianBlur(changed, 3) > 0


def _median(values: np.ndarray) -> float:
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])  # a fifth of np.median's time


def _patches(active: np.ndarray) -> list[Box]:
    outlines, _ = cv2.findContours(
        active.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes: list[Box] = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]
    return sorted(boxes, key=area, reverse=True)[:MOST_PATCHES]


def _group(patches: list[Box]) -> list[Box]:
    groups: list[Box] = []
    for box in patches:
        while near := [group for group in groups if _are_near(group, box)]:
            groups.remove(near[0])
            box = union(box, near[0])
        groups.append(box)
    return groups


def _are_near(a: Box, b: Box) -> bool:
    height = max(a[3] - a[1], b[3] - b[1])
    across, down = max(a[0] - b[2], b[0] - a[2]), max(a[1] - b[3], b[1] - a[3])
    return across < REACH_ACROSS * height and down < REACH_DOWN * height

"""Finding the areas of a scene that moved lately, and following them from frame to frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box, area, holds_centre, overlap, union
from streamdet.features.zones import Zones

MEMORY = 1.2  # seconds for which a pixel that moved stays active
PAUSE = 10.0  # seconds for which a region that went still keeps its id
LEAST_SIDE = 24  # source pixels
REACH_ACROSS, REACH_DOWN = 0.5, 0.25  # patches this close, in heights of the taller, are one region
FRAGMENT = 0.6  # of a region's full height, under which a patch is only a part of it
MOST_PATCHES = 48
MOST_REGIONS = 8


@dataclass(frozen=True)
class Region:
    id: int
    box: Box
    motion: float  # the area, in source pixels, that is changing right now


class _Blob(NamedTuple):
    """Patches of motion that belong together."""

    box: Box
    stature: float  # the height of the tallest, which unlike the box's does not grow with a crowd

    def joined(self, other: "_Blob") -> "_Blob":
        return _Blob(union(self.box, other.box), max(self.stature, other.stature))

    def is_near(self, other: "_Blob") -> bool:
        a, b = self.box, other.box
        shorter, taller = sorted((_height(a), _height(b)))
        reach = min(taller, 1.25 * max(self.stature, other.stature))
        across, down = max(a[0] - b[2], b[0] - a[2]), max(a[1] - b[3], b[1] - a[3])
        if across > 0 and shorter > FRAGMENT * taller and down > -shorter / 2:
            return False  # people who meet stand level; this one passes behind or in front
        return across < REACH_ACROSS * reach and down < REACH_DOWN * reach

    def has_fragment(self, other: "_Blob") -> bool:
        return holds_centre(self.box, other.box) and other.stature < FRAGMENT * self.stature


class _Known(NamedTuple):
    """A region as it was when last seen whole. Of someone who pauses, only a hand may move."""

    blob: _Blob
    time: float


class RegionTracker:
    def __init__(self, ids: Iterator[int], zones: Zones) -> None:
        self._ids, self._zones = ids, zones
        self._moved_at: np.ndarray | None = None
        self._known: dict[int, _Known] = {}
        self._active: dict[int, Box] = {}

    def update(self, moving: np.ndarray, step: int, time: float) -> list[Region]:
        """`moving` is a mask with `step` source pixels to its one."""
        moving = self._zones.hide(moving, step)
        if self._moved_at is None:
            self._moved_at = np.full(moving.shape, -np.inf)
        self._moved_at[moving] = time
        self._known = {i: known for i, known in self._known.items() if time - known.time < PAUSE}
        patches = _patches(self._moved_at > time - MEMORY, step)
        blobs = [
            blob
            for blob in _group([patch for patch in patches if self._zones.admits(patch)])
            if max(blob.box[2] - blob.box[0], _height(blob.box)) >= LEAST_SIDE
        ]
        largest = sorted(self._rejoin(blobs), key=lambda blob: -area(blob.box))[:MOST_REGIONS]
        self._active = self._identify(largest, time)
        regions = []
        for id, box in self._active.items():
            x1, y1, x2, y2 = (int(edge) // step for edge in box)
            regions.append(Region(id, box, int(np.count_nonzero(moving[y1:y2, x1:x2])) * step**2))
        return regions

    def _rejoin(self, blobs: list[_Blob]) -> list[_Blob]:
        """The two hands of someone who stands still are one region."""
        for whole, _ in self._known.values():
            parts = [blob for blob in blobs if whole.has_fragment(blob)]
            if len(parts) > 1:
                blobs = [blob for blob in blobs if blob not in parts]
                blobs.append(reduce(_Blob.joined, parts))
        return blobs

    def _identify(self, blobs: list[_Blob], time: float) -> dict[int, Box]:
        """Largest first, each takes the id of the region that it covers most, active or paused."""
        named: dict[int, _Blob] = {}
        for blob in blobs:
            claims = [
                (
                    overlap(blob.box, self._active.get(id, (0, 0, 0, 0))),
                    overlap(blob.box, whole.box),
                    id,
                )
                for id, (whole, _) in self._known.items()
                if id not in named
            ]
            *shared, id = max(claims, default=(0, 0, 0))
            named[id if any(shared) else next(self._ids)] = blob
        for id, blob in named.items():
            known = self._known.get(id)
            if not known or not known.blob.has_fragment(blob) or time - known.time > PAUSE / 2:
                self._known[id] = _Known(blob, time)
        return {id: blob.box for id, blob in named.items()}


def _patches(active: np.ndarray, step: int) -> list[Box]:
    outlines, _ = cv2.findContours(
        active.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes: list[Box] = [
        (x * step, y * step, (x + width) * step, (y + height) * step)
        for x, y, width, height in map(cv2.boundingRect, outlines)
    ]
    return sorted(boxes, key=area, reverse=True)[:MOST_PATCHES]


def _group(patches: list[Box]) -> list[_Blob]:
    groups: list[_Blob] = []
    for blob in (_Blob(patch, _height(patch)) for patch in patches):
        while near := [group for group in groups if group.is_near(blob)]:
            groups.remove(near[0])
            blob = blob.joined(near[0])
        groups.append(blob)
    return groups


def _height(box: Box) -> float:
    return box[3] - box[1]

"""The parts of a camera's picture to watch, and to ignore."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from streamdet.boxes import Box
from streamdet.errors import StreamdetError

Polygon = Sequence[tuple[float, float]]  # corners, in the source's pixels

FARTHEST_CORNER = 100_000


class Zones:
    """Motion inside `ignore` is not seen. With `watch`, only motion centred inside it counts."""

    def __init__(self, watch: Sequence[Polygon] = (), ignore: Sequence[Polygon] = ()) -> None:
        self._watch, self._ignore = [_checked(p) for p in watch], [_checked(p) for p in ignore]
        self._visible = cache(self._draw_visible)

    def admits(self, box: Box) -> bool:
        if not (self._watch or self._ignore):
            return True
        centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        watched, ignored = (
            any(cv2.pointPolygonTest(polygon, centre, False) >= 0 for polygon in polygons)
            for polygons in (self._watch, self._ignore)
        )
        return (watched or not self._watch) and not ignored

    def hide(self, moving: np.ndarray, step: int) -> np.ndarray:
        """Clear the ignored part of a mask that has `step` source pixels to its one."""
        return moving & self._visible(moving.shape, step) if self._ignore else moving

    def _draw_visible(self, shape: tuple[int, int], step: int) -> np.ndarray:
        hidden = np.zeros(shape, np.uint8)
        for polygon in self._ignore:  # one at a time, or overlaps would cancel
            cv2.fillPoly(hidden, [np.round(polygon / step - 0.5).astype(np.int32)], (1,))
        # Blurring spreads a change a little past its zone.
        return cv2.dilate(hidden, np.ones((3, 3), np.uint8)) == 0


def _checked(polygon: Polygon) -> np.ndarray:
    try:
        corners = np.array(polygon, np.float32)
    except (TypeError, ValueError):
        corners = np.empty(0, np.float32)
    if corners.shape[1:] != (2,) or len(corners) < 3 or not abs(corners).max() < FARTHEST_CORNER:
        raise StreamdetError("a zone is not a polygon; give three or more (x, y) corners in pixels")
    if cv2.contourArea(cv2.convexHull(corners)) <= 1:
        raise StreamdetError("a zone has no area; give its corners in pixels, not as shares")
    return corners

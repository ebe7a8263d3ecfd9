"""Which pixels really move: not noise, exposure, a shaking camera or a change that shows once."""

from collections import deque

import cv2
import numpy as np

from streamdet.features.masks import crowded, gain, noise_limit, tiles_touched
from streamdet.features.pyramid import BLACK, Pyramid

NEARBY = 4  # pixels of the thumbnail
LASTING = 0.25  # seconds within which a change must follow another nearby to be motion
SHAKEN_TILES = 10  # of 16: with change in fewer, the camera is taken to be still
AGREEING = 0.6  # the share of tracked points that must move as one for it to be the camera

_NEXT_PIXEL = np.ones((3, 3), np.uint8)
_GRID = (np.indices((8, 6), np.float32).reshape(2, -1).T + 0.5) / np.array([8, 6], np.float32)


class MotionFinder:
    def __init__(self) -> None:
        self._changes: deque[tuple[float, np.ndarray]] = deque()

    def update(self, earlier: Pyramid, frame: Pyramid) -> tuple[Pyramid, np.ndarray]:
        """The earlier frame as the camera now sees it, and a mask of the thumbnail's motion."""
        earlier = earlier.exposed(gain(earlier.thumbnail, frame.thumbnail, BLACK))
        changed = _changed(earlier.thumbnail, frame.thumbnail)
        is_widespread = tiles_touched(changed) >= SHAKEN_TILES
        if is_widespread and (camera := _camera_motion(earlier, frame)) is not None:
            steadied = earlier.seen_from(camera)
            left = _changed(steadied.thumbnail, frame.thumbnail, loosely=True)
            if 2 * cv2.countNonZero(left) < cv2.countNonZero(changed):
                earlier, changed = steadied, left & _in_both_views(camera, frame)
        # A cut, a switched light and a clock's tick have no change before them.
        while self._changes and self._changes[0][0] <= earlier.time - LASTING:
            self._changes.popleft()
        before = np.zeros(changed.shape, np.uint8)
        for time, mask in self._changes:
            if time <= earlier.time:
                before |= mask
        self._changes.append((frame.time, changed))
        return earlier, (changed & crowded(before, 0, NEARBY, 1)).view(bool)


def _changed(expected: np.ndarray, now: np.ndarray, loosely: bool = False) -> np.ndarray:
    """Pixels that differ by more than the scene's noise.

    Loosely, a pixel may match its neighbours too, since no alignment is exact.
    """
    change = cv2.absdiff(now, expected)
    limit = noise_limit(change)
    if loosely:
        darkest, lightest = cv2.erode(expected, _NEXT_PIXEL), cv2.dilate(expected, _NEXT_PIXEL)
        change = np.minimum(change, 2 * cv2.absdiff(now, now.clip(darkest, lightest)).clip(0, 127))
    return crowded(change, limit, 1, 5)  # with most of their neighbours


def _camera_motion(earlier: Pyramid, frame: Pyramid) -> np.ndarray | None:
    """The shift, turn and zoom that points all over the picture share, if they share one."""
    size = np.array(frame.thumbnail.shape[::-1], np.float32)
    points = np.ascontiguousarray(_GRID * size)
    origins, tracked, _ = cv2.calcOpticalFlowPyrLK(
        frame.thumbnail, earlier.thumbnail, points, points.copy(), winSize=(15, 15), maxLevel=2
    )
    points, origins = (each[tracked.ravel() > 0] for each in (points, origins))
    if len(points) < len(_GRID) / 4:
        return None
    step = frame.thumbnail_step
    fit, agree = cv2.estimateAffinePartial2D(
        (points + 0.5) * step, (origins + 0.5) * step, ransacReprojThreshold=step / 2, maxIters=50
    )
    if fit is None or agree.mean() < AGREEING:
        return None
    spread = np.ptp(points[agree.ravel() > 0], axis=0) / size
    # Less than a tenth of a pixel is a still camera behind people who fill its view.
    moved = np.abs(origins - points)[agree.ravel() > 0].mean() > 0.05
    return np.vstack([fit, (0, 0, 1)]) if moved and spread.min() > 0.6 else None


def _in_both_views(camera: np.ndarray, frame: Pyramid) -> np.ndarray:
    shift = camera[:2] / (1, 1, frame.thumbnail_step)
    whole = np.full_like(frame.thumbnail, 255)
    seen = cv2.warpAffine(whole, shift, whole.shape[::-1], flags=cv2.WARP_INVERSE_MAP)
    return cv2.erode(seen, _NEXT_PIXEL, iterations=2, borderValue=(0,))

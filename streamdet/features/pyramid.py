"""A frame in grey at halving sizes, from which any window can be cut at any scale."""

import copy
import math

import cv2
import numpy as np

THUMBNAIL_SIDE = 320
BLACK = 32  # grey levels below zero, from which exposure multiplies

# A square root, so that dark clothes on a dark ground show as well as light ones do.
_TONES = np.round(255 * (np.sqrt(np.arange(256) + 16) - 4) / (np.sqrt(271) - 4)).astype(np.uint8)


class Pyramid:
    def __init__(self, image: np.ndarray, time: float) -> None:
        self.time = time
        self.height, self.width = image.shape[:2]
        self._octaves = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)]
        self._tones = _TONES
        self._camera: np.ndarray | None = None
        octave = max(0, math.ceil(math.log2(max(self.height, self.width) / THUMBNAIL_SIDE)))
        self.thumbnail = cv2.LUT(cv2.blur(self._octave(octave), (3, 3)), _TONES)
        self.thumbnail_step = 2**octave

    def seen_from(self, camera: np.ndarray) -> "Pyramid":
        """This frame as a moved camera would see it. The 3×3 matrix maps that view to this one."""
        moved = copy.copy(self)
        moved._camera = camera
        rows, columns = self.thumbnail.shape
        moved.thumbnail = cv2.blur(moved.window(0, 0, self.thumbnail_step, columns, rows), (3, 3))
        return moved

    def exposed(self, gain: float) -> "Pyramid":
        """This frame as the camera would see it after a change of exposure."""
        if gain == 1:
            return self
        changed = copy.copy(self)
        changed.thumbnail, changed._tones = (
            cv2.addWeighted(greys, gain, greys, 0, BLACK * (gain - 1))
            for greys in (self.thumbnail, self._tones)
        )
        return changed

    def window(self, x: float, y: float, step: float, width: int, height: int) -> np.ndarray:
        """Sample a picture whose corner is at (x, y), with `step` source pixels to its one."""
        octave = max(0, math.floor(math.log2(step) + 0.25))
        scale = 0.5**octave
        to_source = (step, 0.0, x + step / 2), (0.0, step, y + step / 2), (0.0, 0.0, 1.0)
        moved = to_source[:2] if self._camera is None else (self._camera @ to_source)[:2].tolist()
        to_octave = np.array([(a * scale, b * scale, c * scale - 0.5) for a, b, c in moved])
        picture = cv2.warpAffine(
            self._octave(octave),
            to_octave,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.LUT(picture, self._tones)

    def _octave(self, octave: int) -> np.ndarray:
        while len(self._octaves) <= octave:
            larger = self._octaves[-1]
            rows, columns = max(1, larger.shape[0] // 2), max(1, larger.shape[1] // 2)
            even = larger[: 2 * rows, : 2 * columns]  # exact halves take OpenCV's fast path
            self._octaves.append(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
        return self._octaves[octave]

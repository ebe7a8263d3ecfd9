"""A frame in grey at halving sizes, from which any window can be cut at any scale."""

import math

import cv2
import numpy as np

THUMBNAIL_SIDE = 256


class Pyramid:
    def __init__(self, image: np.ndarray, time: float) -> None:
        self.time = time
        self.height, self.width = image.shape[:2]
        self._octaves = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)]
        octave = max(0, math.ceil(math.log2(max(self.height, self.width) / THUMBNAIL_SIDE)))
        self.thumbnail = cv2.blur(self._octave(octave), (3, 3))
        self.thumbnail_step = 2**octave

    def window(self, x: float, y: float, step: float, width: int, height: int) -> np.ndarray:
        """Sample a picture whose corner is at (x, y), with `step` source pixels to its one."""
        octave = max(0, math.floor(math.log2(step) + 0.25))
        shrink = 2**octave
        to_source = np.array(
            [
                [step / shrink, 0, (x + step / 2) / shrink - 0.5],
                [0, step / shrink, (y + step / 2) / shrink - 0.5],
            ]
        )
        return cv2.warpAffine(
            self._octave(octave),
            to_source,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _octave(self, octave: int) -> np.ndarray:
        while len(self._octaves) <= octave:
            larger = self._octaves[-1]
            rows, columns = max(1, larger.shape[0] // 2), max(1, larger.shape[1] // 2)
            even = larger[: 2 * rows, : 2 * columns]  # exact halves take OpenCV's fast path
            self._octaves.append(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
        return self._octaves[octave]

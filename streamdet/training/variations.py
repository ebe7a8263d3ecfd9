"""Making a handful of examples go further: the same footage with another build and pace."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box
from streamdet.training.labels import Video

WANTED_EXAMPLES = 18  # of each action, variations included


class Variation(NamedTuple):
    width: float = 1.0
    height: float = 1.0
    pace: float = 1.0

    def apply(self, image: np.ndarray, time: float) -> tuple[np.ndarray, float]:
        if self == AS_FILMED:
            return image, time
        return cv2.resize(image, None, fx=self.width, fy=self.height), time / self.pace

    def undo(self, box: Box) -> Box:
        return box[0] / self.width, box[1] / self.height, box[2] / self.width, box[3] / self.height


AS_FILMED = Variation()
_VARIATIONS = (
    Variation(0.74, 0.9, 1.4),
    Variation(0.95, 0.78, 0.7),
    Variation(1.12, 0.93, 1.25),
    Variation(0.82, 1.0, 0.8),
)


def vary(videos: Sequence[Video]) -> list[tuple[Video, Variation]]:
    """Every video as filmed, and again for as long as one of its actions is short of examples."""
    counts = Counter(label.action for video in videos for label in video.labels)
    takes = []
    for video in videos:
        fewest = min((counts[label.action] for label in video.labels), default=WANTED_EXAMPLES)
        more = min(round(WANTED_EXAMPLES / fewest) - 1, len(_VARIATIONS))
        # Differs between videos but not between runs, so that the cache serves every fold.
        first = video.path.stat().st_size % 1009
        takes.append((video, AS_FILMED))
        takes += [(video, _VARIATIONS[(first + i) % len(_VARIATIONS)]) for i in range(more)]
    return takes

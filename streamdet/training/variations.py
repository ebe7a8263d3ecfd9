"""Making a handful of examples go further: the same footage with another build and pace, and
turned on its side or head, as movement that is surely something else."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box
from streamdet.training.labels import Video

WANTED_EXAMPLES = 18  # of each action, variations included
DECOYS = 24
LONGEST_DECOY = 8.0  # seconds


class Variation(NamedTuple):
    width: float = 1.0
    height: float = 1.0
    pace: float = 1.0
    turn: int | None = None  # a `cv2.rotate` code, which makes the take a decoy
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)  # all other time is skipped

    @property
    def is_decoy(self) -> bool:
        return self.turn is not None

    def apply(self, image: np.ndarray, time: float) -> tuple[np.ndarray, float]:
        if self == AS_FILMED:
            return image, time
        if self.turn is not None:
            return cv2.rotate(image, self.turn), time
        return cv2.resize(image, None, fx=self.width, fy=self.height), time / self.pace

    def undo(self, box: Box) -> Box:
        return box[0] / self.width, box[1] / self.height, box[2] / self.width, box[3] / self.height


AS_FILMED = Variation()
_TURNS = cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE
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
        takes.append((video, AS_FILMED))
        takes += [(video, _VARIATIONS[(_lot(video) + i) % len(_VARIATIONS)]) for i in range(more)]
    return takes


def decoys(videos: Sequence[Video]) -> list[tuple[Video, Variation]]:
    """Turned takes of some labelled spans: background for those who bring too little of it."""
    labelled = sorted((video for video in videos if video.labels), key=_lot)
    choices = [
        (again, place, number, video, label)
        for number, video in enumerate(labelled)
        for place, label in enumerate(video.labels)
        for again in range(len(_TURNS))
    ]
    spans = defaultdict(list)
    for again, _, _, video, label in sorted(choices, key=lambda choice: choice[:3])[:DECOYS]:
        start = label.start or 0.0
        turn = _TURNS[(_lot(video) + again) % len(_TURNS)]
        spans[video, turn].append((start, min(label.end or math.inf, start + LONGEST_DECOY)))
    return [
        (replace(video, rows=()), Variation(turn=turn, spans=tuple(each)))
        for (video, turn), each in spans.items()
    ]


def _lot(video: Video) -> int:
    """Differs between videos but not between runs, so that the cache serves every fold."""
    return video.path.stat().st_size % 1009

"""Making a handful of examples go further: the same footage with another build, pace and
surroundings; and turned or carried about, as movement that is surely something else."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box
from streamdet.training.labels import Label, Video

WANTED_EXAMPLES = 20  # of each action, variations included
SCARCE = 3  # with no more examples than this, each is given every variation
SURROUNDINGS = 4.0  # seconds around a label that are varied with it
CLUTTER = 0.3  # of a picture
DECOYS = 24
FEW, CARRIED = 8, 18  # with so few examples, so many more decoys are carried across the picture
LONGEST_DECOY = 8.0  # seconds


class Variation(NamedTuple):
    width: float = 1.0
    height: float = 1.0
    pace: float = 1.0
    clutter: int | None = None  # the seed of a still pattern that is laid over the picture
    turn: int | None = None  # a `cv2.rotate` code
    speed: float = 0.0  # in its own heights a second, at which it is carried to and fro
    is_decoy: bool = False  # background that the user did not give, which may pass for an action
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)  # all other time is skipped

    def apply(self, image: np.ndarray, time: float) -> tuple[np.ndarray, float]:
        if self.turn is not None:
            return cv2.rotate(image, self.turn), time
        if self.speed:
            return _carry(image, self.speed * time, time), time
        if (self.width, self.height) != (1, 1):
            image = cv2.resize(image, None, fx=self.width, fy=self.height)
        if self.clutter is not None:
            pattern = _pattern(*image.shape[:2], self.clutter)
            image = cv2.addWeighted(image, 1 - CLUTTER, pattern, CLUTTER, 0)
        return image, time / self.pace

    def undo(self, box: Box) -> Box:
        return box[0] / self.width, box[1] / self.height, box[2] / self.width, box[3] / self.height


def _carry(image: np.ndarray, travelled: float, time: float) -> np.ndarray:
    """The middle of the picture at half size, bobbing over a plain ground like a runner."""
    rows, columns = image.shape[:2]
    middle = image[:, columns // 4 : columns - columns // 4]
    small = cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    x = abs(travelled * rows / 2 % (1.5 * columns) - 0.75 * columns)
    shift = np.array([(1, 0, x), (0, 1, rows / 12 + rows / 80 * math.sin(14 * time))])
    return cv2.warpAffine(small, shift, (columns, rows * 2 // 3), borderValue=cv2.mean(small))


@lru_cache(4)
def _pattern(rows: int, columns: int, seed: int) -> np.ndarray:
    """Grey triangles."""
    rng = np.random.default_rng(seed)
    pattern = np.zeros((rows, columns, 3), np.uint8)
    for _ in range(30):
        corners = rng.uniform(0, (columns, rows)) + rng.normal(0, rows / 6, (3, 2))
        cv2.fillPoly(pattern, [corners.astype(np.int32)], (int(rng.integers(256)),) * 3)
    return pattern


AS_FILMED = Variation()
_TURNS = cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE
_VARIATIONS = (
    Variation(0.74, 0.9, 1.4),
    Variation(0.95, 0.78, 0.7),
    Variation(1.12, 0.93, 1.25),
    Variation(0.82, 1.0, 0.8),
)
_BOLDER = (
    Variation(1.0, 0.86, 1.6),
    Variation(1.2, 1.05, 0.6),
    Variation(1.35, 0.9, 1.1),
    Variation(0.65, 1.0, 0.9),
)


def vary(videos: Sequence[Video]) -> list[tuple[Video, Variation]]:
    """Every video as filmed, and again for as long as one of its actions is short of examples."""
    counts = Counter(label.action for video in videos for label in video.labels)
    takes = []
    for video in videos:
        fewest = min((counts[label.action] for label in video.labels), default=WANTED_EXAMPLES)
        lot, more = _lot(video), max(0, round(WANTED_EXAMPLES / fewest) - 1)
        first = lot % len(_VARIATIONS)
        variations = _VARIATIONS[first:] + _VARIATIONS[:first] + _BOLDER
        takes.append((video, AS_FILMED))
        spans = tuple(
            (max(0.0, (label.start or 0) - SURROUNDINGS), (label.end or math.inf) + SURROUNDINGS)
            for label in video.labels
        )
        for i, variation in enumerate(variations if fewest <= SCARCE else variations[:more]):
            # Very few examples share one room, which clutter keeps from being learned.
            variation = variation._replace(clutter=lot + i if i else None, spans=spans)
            takes.append((replace(video, rows=video.labels), variation))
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
        turn = _TURNS[(_lot(video) + again) % len(_TURNS)]
        spans[video, turn].append(_decoy_span(label))
    return [
        (replace(video, rows=()), Variation(turn=turn, is_decoy=True, spans=tuple(each)))
        for (video, turn), each in spans.items()
    ]


def carried(videos: Sequence[Video]) -> list[tuple[Video, Variation]]:
    """Poselets made from a few examples answer to anyone who hurries past, unless shown some."""
    counts = Counter(label.action for video in videos for label in video.labels)
    few = [(v, label) for v in videos for label in v.labels if counts[label.action] <= FEW]
    few.sort(key=lambda pair: _lot(pair[0]))
    return [
        (
            replace(video, rows=()),
            Variation(speed=speed, is_decoy=True, spans=(_decoy_span(label),)),
        )
        for speed, (video, label) in zip(np.linspace(0.5, 2.1, CARRIED).tolist(), cycle(few))
    ]


def _decoy_span(label: Label) -> tuple[float, float]:
    start = label.start or 0.0
    return start, min(label.end or math.inf, start + LONGEST_DECOY)


def _lot(video: Video) -> int:
    """Differs between videos but not between runs, so that the cache serves every fold."""
    return video.path.stat().st_size % 1009

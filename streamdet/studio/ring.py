"""A camera's recent frames, kept in memory only. The live view, takes and corrections share it."""

import threading
from collections import deque
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.errors import StreamdetError

SECONDS = 120.0
LONGEST_SIDE = 1920  # larger frames are halved until they fit
LONGEST_GAP = 1.0  # between the frames of one take
QUALITY = 88


class Still(NamedTuple):
    time: float
    jpeg: bytes
    size: tuple[int, int]  # of the source, in which boxes are measured

    @staticmethod
    def of(image: np.ndarray, time: float, longest_side: int = LONGEST_SIDE) -> "Still":
        size = image.shape[1], image.shape[0]
        while max(image.shape) > longest_side:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
        return Still(time, jpeg.tobytes(), size)

    def image(self) -> np.ndarray:
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert image is not None
        return image


class Ring:
    def __init__(self, most_bytes: int) -> None:
        self._stills: deque[Still] = deque()
        self._room = most_bytes
        self._lock = threading.Lock()

    def add(self, still: Still) -> None:
        with self._lock:
            self._stills.append(still)
            self._room -= len(still.jpeg)
            while self._room < 0 or (self._stills and still.time - self._stills[0].time > SECONDS):
                self._room += len(self._stills.popleft().jpeg)

    def holds(self, time: float) -> bool:
        with self._lock:
            return bool(self._stills) and self._stills[0].time <= time

    def at(self, time: float) -> Still | None:
        with self._lock:
            return next((still for still in reversed(self._stills) if still.time == time), None)

    def between(self, start: float, end: float, margin: float = 0.0) -> list[Still]:
        """An unbroken stretch, with as much of the margin around it as there is."""
        if not self.holds(start):
            raise StreamdetError("that footage is no longer in memory; do it again")
        with self._lock:
            near = [s for s in self._stills if start - margin <= s.time <= end + margin]
        runs = [near[:1]]
        for before, still in pairwise(near):
            if still.time - before.time > LONGEST_GAP or still.size != before.size:
                runs.append([])
            runs[-1].append(still)
        for run in runs:
            if len(run) > 1 and max(run[0].time - start, end - run[-1].time) <= LONGEST_GAP:
                return run
        raise StreamdetError("the camera's picture broke off meanwhile; do it again")

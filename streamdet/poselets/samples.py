"""What poselets are learned from: some frames of each example, and weak boxes on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import Cells
from streamdet.poselets.matcher import Matcher


class Sample(NamedTuple):
    """Some frames of one example."""

    action: int  # negative for background
    fold: int
    frames: list[Cells]


class WeakBox(NamedTuple):
    """Roughly where a poselet shows."""

    cells: Cells
    box: np.ndarray
    fold: int


class Sketch(NamedTuple):
    """A poselet to be learned, as discovery found it or a user drew it."""

    name: str
    boxes: list[WeakBox]  # the first sets the way that it faces
    actions: frozenset[int]  # those that it may show in; all other samples are its negatives
    either_way: bool
    drawn: bool = False


class Peaks(NamedTuple):
    """Each poselet's best match in a sample."""

    scores: np.ndarray
    frames: np.ndarray
    places: np.ndarray


def find_peaks(poselets: Matcher, sample: Sample) -> Peaks:
    scores, places = map(np.array, zip(*map(poselets.match, sample.frames), strict=True))
    best = scores.argmax(0), np.arange(len(poselets))
    return Peaks(scores[best], best[0], places[best])


def shown_in(sketches: Sequence[Sketch], samples: Sequence[Sample]) -> np.ndarray:
    """(samples, sketches): whether the sample is of one of the sketch's actions."""
    return np.array([[sample.action in one.actions for one in sketches] for sample in samples])


def highest(scores: np.ndarray, among: np.ndarray, share: float) -> np.ndarray:
    """In each column, the highest share of the rows that `among` allows, and three at least."""
    ranks = np.argsort(np.argsort(np.where(among, -scores, np.inf), axis=0), axis=0)
    return among & (ranks < np.maximum(share * among.sum(0), 3))

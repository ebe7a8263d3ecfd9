"""Cutting footage into examples: one region followed through an action, or through background."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamdet.boxes import holds_centre, overlap
from streamdet.features.cells import Cells
from streamdet.training.footage import Footage
from streamdet.training.labels import BACKGROUND, Label, Video
from streamdet.training.variations import Variation

BACKGROUND_SECONDS = 4.0
BACKGROUND_MARGIN = 0.3  # around a label, whose ends are never exact


@dataclass(frozen=True, eq=False)
class Example:
    action: str
    video: Video
    variation: Variation
    footage: Footage
    indices: np.ndarray  # into footage.views, one for each frame
    span: tuple[float, float]

    @property
    def times(self) -> np.ndarray:
        return self.footage.views["time"][self.indices]

    @property
    def motion(self) -> np.ndarray:
        return self.footage.views["motion"][self.indices]

    @property
    def boxes(self) -> np.ndarray:
        return self.footage.views["box"][self.indices]

    def cells(self, frames: np.ndarray | slice = slice(None)) -> Iterator[Cells]:
        return self.footage.cells(self.indices[frames])


def cut_examples(video: Video, variation: Variation, footage: Footage) -> list[Example]:
    views = footage.views
    background = np.ones(len(views), bool)
    pieces = []
    for label in video.labels:
        span = label.span(footage.duration)
        pieces.append((label.action, _follow(views, _claimed(views, label, span)), span))
        widened = (span[0] - BACKGROUND_MARGIN, span[1] + BACKGROUND_MARGIN)
        background[_claimed(views, label, widened)] = False
    for indices in _runs(views, background):
        start, end = views["time"][indices[[0, -1]]]
        pieces.append((BACKGROUND, indices, (start, end)))
    return [Example(name, video, variation, footage, rows, span) for name, rows, span in pieces]


def _claimed(views: np.ndarray, label: Label, span: tuple[float, float]) -> np.ndarray:
    during = np.flatnonzero((views["time"] >= span[0]) & (views["time"] <= span[1]))
    if (box := label.box) is None:
        return during
    inside = [
        holds_centre(box, other) or holds_centre(other, box) for other in views["box"][during]
    ]
    return during[np.array(inside, bool)]


def _follow(views: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The busiest region, and in frames where it is missing, the one that covers its place."""
    if not len(candidates):
        return candidates
    ids, motion = views["id"][candidates], views["motion"][candidates]
    busiest = max(np.unique(ids), key=lambda region: motion[ids == region].sum())
    own = candidates[ids == busiest]
    place = views["box"][own[views["motion"][own].argmax()]]
    chosen = {}
    for index in sorted(candidates, key=lambda index: overlap(place, views["box"][index])):
        if overlap(place, views["box"][index]):
            chosen[views["time"][index]] = index
    chosen.update(zip(views["time"][own], own, strict=True))
    return np.sort(list(chosen.values()))


def _runs(views: np.ndarray, usable: np.ndarray) -> Iterator[np.ndarray]:
    """Unbroken stretches of one region, cut to about the length of an action."""
    order = np.argsort(views["id"], kind="stable")
    breaks = (np.diff(views["id"][order]) != 0) | np.diff(usable[order])
    for run in np.split(order, np.flatnonzero(breaks) + 1):
        if len(run) and usable[run[0]]:
            seconds = np.ptp(views["time"][run])
            yield from np.array_split(
                run, min(len(run), max(1, round(seconds / BACKGROUND_SECONDS)))
            )

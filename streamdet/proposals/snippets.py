"""Snippets: a region's last few frames as one vector that knows of no action in particular."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import BINS, CHANNELS, MIRRORED_CHANNEL
from streamdet.features.observer import View
from streamdet.features.regions import Region

GRID = 4  # parts along each side of a region
FEATURES = 2 * GRID * GRID * CHANNELS
BRIEF, LASTING = 0.12, 0.8  # seconds: the time constants of a region's two running means
MOVING_FLOW = 100  # the sum of a cell's flow channels at which its edges count in full
MOVING_EDGE, STILL_EDGE = 0.7, 0.2  # their weights beside flow

_MARGIN = PATCH_CELLS // 2 - 1  # leaves one cell around the region's box


class Snippet(NamedTuple):
    region: Region
    features: np.ndarray


Moment = tuple[list[Snippet], float]  # one frame's, and its time


class Snipper:
    """A snippet is how a region looks just now, and how that differs from a second ago."""

    def __init__(self) -> None:
        self._means: dict[int, np.ndarray] = {}
        self._time: float | None = None

    def update(self, views: Sequence[View], time: float) -> Moment:
        elapsed = 0.0 if self._time is None else time - self._time
        rates = np.array([[-math.expm1(-elapsed / span)] for span in (BRIEF, LASTING)], np.float32)
        before, self._means, self._time = self._means, {}, time
        snippets = []
        for region, cells in views:
            means = before.get(region.id, 0)
            self._means[region.id] = brief, lasting = means + rates * (describe(cells) - means)
            snippets.append(Snippet(region, np.concatenate([brief, brief - lasting])))
        return snippets, time


def snip(frames: Iterable[tuple[Sequence[View], float]]) -> list[Moment]:
    snipper = Snipper()
    return [snipper.update(views, time) for views, time in frames]


def describe(cells: Cells) -> np.ndarray:
    """Flow and edges in each part of a region. A mirror image gives the same."""
    rows, columns = int(cells.levels[0, 0]), int(cells.levels[0, 1])
    finest = cells.values[: rows * columns].reshape(rows, columns, CHANNELS)
    grid = finest[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].astype(np.float32)
    # Still edges show someone who only lifts an arm, but also the room, which is not to be learned.
    moving = np.minimum(grid[..., BINS:] @ np.full((BINS, 1), 1 / MOVING_FLOW, np.float32), 1)
    grid[..., :BINS] *= STILL_EDGE + (MOVING_EDGE - STILL_EDGE) * moving
    bands = (_shares(len(grid)) @ grid.reshape(len(grid), -1)).reshape(GRID, -1, CHANNELS)
    parts = _shares(grid.shape[1]) @ bands / np.float32(255 * GRID)
    left, right = parts[:, : GRID // 2], parts[:, : GRID // 2 - 1 : -1][..., MIRRORED_CHANNEL]
    return np.concatenate([left + right, abs(left - right)], axis=None)


@cache
def _shares(cells: int) -> np.ndarray:
    """The matrix that averages a line of cells into `GRID` equal parts."""
    return np.eye(cells, dtype=np.float32).repeat(GRID, 0).reshape(GRID, cells, cells).mean(1)

"""What the two kinds of poselet share: linear weights on a box of cells, facing either way.

A box's features are kept as two halves: the even part, which a mirror leaves alone, and the odd
part, which it negates. Weights score even + odd, and their mirror image even - odd.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.jit import kernel


@dataclass(frozen=True)
class Matcher(ABC):
    """A place is a row of (level, row, column, rows, columns), in cells."""

    weights: np.ndarray  # float32 (poselets, 2, features)
    offsets: np.ndarray  # float32 (poselets,): makes a score positive where a poselet is present
    either_way: np.ndarray  # bool (poselets,): whether the mirror image counts too

    @abstractmethod
    def describe(self, cells: Cells, places: np.ndarray) -> np.ndarray:
        """θ of Eq 2 at these places: (places, 2, features)."""

    @abstractmethod
    def search(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The best score, before its offset, and its place: (poselets, 2) and (poselets, 2, 5).

        First for the weights as they are, then for their mirror image.
        """

    def match(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Each poselet's best score in the region, and its place."""
        scores, places = self.search(cells)
        mirrored = self.either_way & (scores[:, 1] > scores[:, 0])
        best = np.arange(len(self)), mirrored.view(np.uint8)
        return scores[best] + self.offsets, places[best]

    def __len__(self) -> int:
        return len(self.offsets)

    def only(self, indices: np.ndarray) -> Self:
        return replace(
            self,
            weights=self.weights[indices],
            offsets=self.offsets[indices],
            either_way=self.either_way[indices],
        )

    def rescaled(self, zero: np.ndarray, unit: np.ndarray) -> Self:
        """The same poselets, scoring (score - zero) / unit."""
        weights, offsets = self.weights / unit[:, None, None], (self.offsets - zero) / unit
        return replace(self, weights=weights, offsets=offsets)


@kernel
def windows(levels: np.ndarray) -> np.ndarray:
    """Every place of a template's size."""
    most = count = 0
    for level in range(len(levels)):
        most += int(levels[level, 0] * levels[level, 1])
    places = np.empty((most, 5), np.int64)
    for level in range(len(levels)):
        for row in range(int(levels[level, 0]) - PATCH_CELLS + 1):
            for column in range(int(levels[level, 1]) - PATCH_CELLS + 1):
                for i, number in enumerate((level, row, column, PATCH_CELLS, PATCH_CELLS)):
                    places[count, i] = number
                count += 1
    return places[:count]


@kernel
def boxes_of(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Places in the source's pixels."""
    boxes = np.empty((len(places), 4), np.float32)
    for i in range(len(places)):
        level, row, column, rows, columns = places[i]
        side = levels[level, 4]
        x, y = levels[level, 2] + column * side, levels[level, 3] + row * side
        boxes[i, 0], boxes[i, 1] = x, y
        boxes[i, 2], boxes[i, 3] = x + columns * side, y + rows * side
    return boxes

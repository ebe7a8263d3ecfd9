"""Template poselets: a weight for each channel of 8×8 cells, tried at every place and scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import CHANNELS, MIRRORED_CHANNEL
from streamdet.poselets.matcher import Matcher, windows
from streamdet.poselets.sliding import HALF, UNIT, Packed, best_matches, cut_patches, pack


@dataclass(frozen=True)
class Templates(Matcher):
    @staticmethod
    def empty() -> "Templates":
        return Templates(np.empty((0, 2, HALF), "f"), np.empty(0, "f"), np.empty(0, bool))

    def describe(self, cells: Cells, places: np.ndarray) -> np.ndarray:
        return cut_patches(cells.values, cells.levels, places) * np.float32(1 / UNIT)

    def search(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        (blocks, units), places = self._packed, windows(cells.levels)
        best, where = best_matches(cells.values, cells.levels, places, blocks)
        count = len(units)
        scores = np.multiply(best[:, :count], units, dtype=np.float32)
        return scores.T, places.take(where[:, :count].T, axis=0)

    @cached_property
    def _packed(self) -> Packed:
        return pack(self.weights)


def as_grid(halves: np.ndarray) -> np.ndarray:
    """Weights as (..., rows, columns, channels)."""
    cells = halves.reshape(*halves.shape[:-1], PATCH_CELLS, PATCH_CELLS // 2, CHANNELS)
    even, odd = np.moveaxis(cells, -4, 0)
    return np.concatenate([even + odd, (even - odd)[..., ::-1, MIRRORED_CHANNEL]], axis=-2)

"""Scoring every poselet at every place and scale of a region (the paper's section 3).

A patch is kept as two halves: the even part, which a mirror leaves alone, and the odd part, which
it negates. A template scores even + odd, and its mirror image even - odd, for the price of one.
"""

from dataclasses import dataclass

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import CHANNELS, MIRRORED_CHANNEL
from streamdet.jit import kernel

_ROW = PATCH_CELLS // 2 * CHANNELS
HALF = PATCH_CELLS * _ROW
PLAINLY_ABSENT = -0.5
BLOCK = 4  # patches and templates are multiplied four by four, to stay in registers


@dataclass(frozen=True)
class Poselets:
    templates: np.ndarray  # float32 (poselets, 2, HALF)
    offsets: np.ndarray  # float32 (poselets,): makes a score positive where a poselet is present
    either_way: np.ndarray  # bool (poselets,): whether the mirror image counts too

    def __len__(self) -> int:
        return len(self.offsets)

    def only(self, indices: np.ndarray) -> "Poselets":
        return Poselets(self.templates[indices], self.offsets[indices], self.either_way[indices])

    def rescaled(self, zero: np.ndarray, unit: np.ndarray) -> "Poselets":
        """The same poselets, scoring (score - zero) / unit."""
        templates = self.templates / unit[:, None, None]
        return Poselets(templates, (self.offsets - zero) / unit, self.either_way)

    def score(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The max-pooled activation of each poselet, and the box where it was found."""
        activations, places = self.match(cells)
        return saturate(activations), _boxes(cells.levels, places)

    def match(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Each poselet's best raw score, and its row of `list_places`."""
        best, places = _best_matches(cells.values, cells.levels, self.templates, self.either_way)
        return best + self.offsets, places


def saturate(activations: np.ndarray) -> np.ndarray:
    """How badly an absent poselet fits says more about the scene than about the action."""
    return np.maximum(activations, np.float32(PLAINLY_ABSENT))


def patches_at(cells: Cells, places: np.ndarray) -> np.ndarray:
    """The (places, 2, HALF) patches at some of the rows that `list_places` gives."""
    return _patches(cells.values, places)


@kernel
def list_places(levels: np.ndarray) -> np.ndarray:
    """Each patch of a region as (its first cell, cells in a row, level, row, column)."""
    places = np.empty((int((levels[:, 0] * levels[:, 1]).sum()), 5), np.int64)
    count = start = 0
    for level in range(len(levels)):
        rows, columns = int(levels[level, 0]), int(levels[level, 1])
        for row in range(rows - PATCH_CELLS + 1):
            for column in range(columns - PATCH_CELLS + 1):
                places[count] = start + row * columns + column, columns, level, row, column
                count += 1
        start += rows * columns
    return places[:count]


@kernel
def _both_ways(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells as floats, and the same in a mirror: last cell first, channels swapped."""
    count = len(values)
    plain = np.empty(count * CHANNELS, np.float32)
    mirrored = np.empty(count * CHANNELS, np.float32)
    for cell in range(count):
        for channel in range(CHANNELS):
            plain[cell * CHANNELS + channel] = values[cell, channel] * np.float32(1 / 255)
            swapped = values[count - 1 - cell, MIRRORED_CHANNEL[channel]]
            mirrored[cell * CHANNELS + channel] = swapped * np.float32(1 / 255)
    return plain, mirrored


@kernel
def _cut(plain: np.ndarray, mirrored: np.ndarray, first: int, stride: int, out: np.ndarray) -> None:
    for row in range(PATCH_CELLS):
        cell = first + row * stride
        # Unsigned indices spare Numba its check for negative ones, which stops vectorising.
        left = np.uint64(cell * CHANNELS)
        right = np.uint64(len(plain) - (cell + PATCH_CELLS) * CHANNELS)
        to = np.uint64(row * _ROW)
        for i in range(np.uint64(_ROW)):
            a, b = plain[left + i], mirrored[right + i]
            out[0, to + i] = a + b
            out[1, to + i] = a - b


@kernel
def _patches(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    plain, mirrored = _both_ways(values)
    patches = np.empty((len(places), 2, HALF), np.float32)
    for i in range(len(places)):
        _cut(plain, mirrored, places[i, 0], places[i, 1], patches[i])
    return patches


@kernel
def _multiply(patches: np.ndarray, templates: np.ndarray, half: int, out: np.ndarray) -> None:
    """out[half, patch, template], for one block of patches."""
    last = len(templates) - 1
    for t in range(0, len(templates), BLOCK):
        t1, t2, t3 = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
        c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = np.float32(0)
        for i in range(HALF):
            w0, w1 = templates[t, half, i], templates[t1, half, i]
            w2, w3 = templates[t2, half, i], templates[t3, half, i]
            a, b = patches[0, half, i], patches[1, half, i]
            c, d = patches[2, half, i], patches[3, half, i]
            a0, a1, a2, a3 = a0 + a * w0, a1 + a * w1, a2 + a * w2, a3 + a * w3
            b0, b1, b2, b3 = b0 + b * w0, b1 + b * w1, b2 + b * w2, b3 + b * w3
            c0, c1, c2, c3 = c0 + c * w0, c1 + c * w1, c2 + c * w2, c3 + c * w3
            d0, d1, d2, d3 = d0 + d * w0, d1 + d * w1, d2 + d * w2, d3 + d * w3
        sums = ((a0, a1, a2, a3), (b0, b1, b2, b3), (c0, c1, c2, c3), (d0, d1, d2, d3))
        for p in range(BLOCK):
            for j in range(BLOCK):
                out[half, p, t + j] = sums[p][j]


@kernel
def _best_matches(
    values: np.ndarray, levels: np.ndarray, templates: np.ndarray, either_way: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(templates)
    plain, mirrored = _both_ways(values)
    places = list_places(levels)
    patches = np.zeros((BLOCK, 2, HALF), np.float32)
    products = np.empty((2, BLOCK, count + BLOCK), np.float32)
    best = np.full(count, -np.inf, np.float32)
    where = np.zeros(count, np.int32)
    for start in range(0, len(places), BLOCK):
        filled = min(BLOCK, len(places) - start)
        for p in range(filled):
            _cut(plain, mirrored, places[start + p, 0], places[start + p, 1], patches[p])
        for half in range(2):
            _multiply(patches, templates, half, products)
        for p in range(filled):
            for t in range(count):
                odd = products[1, p, t]
                score = products[0, p, t] + (abs(odd) if either_way[t] else odd)
                if score > best[t]:
                    best[t], where[t] = score, start + p
    return best, places[where]


@kernel
def _boxes(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    boxes = np.empty((len(places), 4), np.float32)
    for i in range(len(places)):
        level = levels[places[i, 2]]
        x, y = level[2] + places[i, 4] * level[4], level[3] + places[i, 3] * level[4]
        boxes[i] = x, y, x + PATCH_CELLS * level[4], y + PATCH_CELLS * level[4]
    return boxes

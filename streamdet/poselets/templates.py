"""Template poselets: a weight for each channel of 8×8 cells, tried at every place and scale."""

from dataclasses import dataclass

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import BINS, CHANNELS, MIRRORED_CHANNEL
from streamdet.jit import kernel
from streamdet.poselets.matcher import Matcher, windows

_ROW = PATCH_CELLS // 2 * CHANNELS
HALF = PATCH_CELLS * _ROW
# A patch's edges and its flow are each brought to a common strength, so that clutter and violent
# motion do not match everything. These energies keep faint patches faint.
FAINT_EDGES, FAINT_FLOW = 14.0, 6.0
FLOW_WEIGHT = 0.65
BLOCK = 4  # patches and templates are multiplied four by four, to stay in registers

_Unpacked = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Templates(Matcher):
    def __post_init__(self) -> None:
        aligned = _aligned(len(self.weights))
        aligned[:] = self.weights
        object.__setattr__(self, "weights", aligned)

    @staticmethod
    def empty() -> "Templates":
        return Templates(np.empty((0, 2, HALF), "f"), np.empty(0, "f"), np.empty(0, bool))

    def describe(self, cells: Cells, places: np.ndarray) -> np.ndarray:
        return _patches(cells.values, cells.levels, places)

    def search(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        return _best_matches(cells.values, cells.levels, windows(cells.levels), self.weights)


def as_grid(halves: np.ndarray) -> np.ndarray:
    """Weights as (..., rows, columns, channels)."""
    cells = halves.reshape(*halves.shape[:-1], PATCH_CELLS, PATCH_CELLS // 2, CHANNELS)
    even, odd = np.moveaxis(cells, -4, 0)
    return np.concatenate([even + odd, (even - odd)[..., ::-1, MIRRORED_CHANNEL]], axis=-2)


@kernel
def _aligned(count: int) -> np.ndarray:
    """Zeros for patches or weights, on cache lines, where they multiply a fifth faster."""
    floats = np.zeros(count * 2 * HALF + 16, np.float32)
    first = (64 - np.int64(floats.ctypes.data) % 64) // 4
    return floats[first : first + count * 2 * HALF].reshape(count, 2, HALF)


@kernel
def _unpack(values: np.ndarray, levels: np.ndarray) -> _Unpacked:
    """The cells as floats; the same in a mirror, last cell first; energies; each level's layout."""
    count = len(values)
    plain = np.empty(count * CHANNELS, np.float32)
    mirrored = np.empty(count * CHANNELS, np.float32)
    energies = np.zeros((2, count), np.float32)
    for cell in range(count):
        for channel in range(CHANNELS):
            value = values[cell, channel] * np.float32(1 / 255)
            plain[cell * CHANNELS + channel] = value
            mirrored[(count - 1 - cell) * CHANNELS + MIRRORED_CHANNEL[channel]] = value
            energies[channel // BINS, cell] += value * value
    layout = np.empty((len(levels), 2), np.int64)
    start = 0
    for level in range(len(levels)):
        layout[level] = start, int(levels[level, 1])
        start += int(levels[level, 0] * levels[level, 1])
    return plain, mirrored, energies, layout


@kernel
def _cut(unpacked: _Unpacked, place: np.ndarray, out: np.ndarray) -> None:
    plain, mirrored, energies, layout = unpacked
    stride = layout[place[0], 1]
    first = layout[place[0], 0] + place[1] * stride + place[2]
    edges, flow = np.float32(FAINT_EDGES), np.float32(FAINT_FLOW)
    # Unsigned indices spare Numba its check for negative ones, which stops vectorising.
    for row in range(PATCH_CELLS):
        for column in range(PATCH_CELLS):
            edges += energies[0, np.uint64(first + row * stride + column)]
            flow += energies[1, np.uint64(first + row * stride + column)]
    edge_gain, flow_gain = np.float32(1) / np.sqrt(edges), np.float32(FLOW_WEIGHT) / np.sqrt(flow)
    for row in range(PATCH_CELLS):
        cell = first + row * stride
        left = np.uint64(cell * CHANNELS)
        right = np.uint64(len(plain) - (cell + PATCH_CELLS) * CHANNELS)
        to = np.uint64(row * _ROW)
        for i in range(np.uint64(_ROW)):
            gain = flow_gain if i & np.uint64(BINS) else edge_gain
            a, b = plain[left + i] * gain, mirrored[right + i] * gain
            out[0, to + i] = a + b
            out[1, to + i] = a - b


@kernel
def _patches(values: np.ndarray, levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    unpacked = _unpack(values, levels)
    patches = np.empty((len(places), 2, HALF), np.float32)
    for i in range(len(places)):
        _cut(unpacked, places[i], patches[i])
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
    values: np.ndarray, levels: np.ndarray, places: np.ndarray, templates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(templates)
    unpacked = _unpack(values, levels)
    patches = _aligned(BLOCK)
    products = np.empty((2, BLOCK, count + BLOCK), np.float32)
    best = np.full((2, count), -np.inf, np.float32)
    where = np.zeros((2, count), np.int32)
    for start in range(0, len(places), BLOCK):
        filled = min(BLOCK, len(places) - start)
        for p in range(filled):
            _cut(unpacked, places[start + p], patches[p])
        for half in range(2):
            _multiply(patches, templates, half, products)
        for p in range(filled):
            for facing in range(2):
                for t in range(count):
                    score = products[0, p, t] + np.float32(1 - 2 * facing) * products[1, p, t]
                    if score > best[facing, t]:
                        best[facing, t], where[facing, t] = score, start + p
    return best.T, places[where.T.ravel()].reshape(count, 2, 5)

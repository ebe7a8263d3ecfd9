"""Visual words: dense descriptors of 2×2 cells, each named by its nearest centre in a vocabulary.

There are three vocabularies, all read from the cells that templates use: edges (as SIFT), flow
(HoF), and the change of flow across and down the block (motion boundaries).
"""

from collections.abc import Sequence

import numpy as np

from streamdet.features.cells import Cells
from streamdet.features.histograms import BINS, CHANNELS, MIRRORED_CHANNEL
from streamdet.jit import kernel

VOCABULARIES = 3
CENTRES = 24  # in each; word `CENTRES + n` is the mirror image of word `n`
LENGTH = 4 * BINS
FAINT = 0.5  # the energy under which a descriptor is not amplified
SAMPLED_DESCRIPTORS = 8000


def learn_vocabulary(frames: Sequence[Cells], rng: np.random.Generator) -> np.ndarray:
    """k-means, on descriptors turned to face one way: (VOCABULARIES, CENTRES, LENGTH)."""
    from sklearn.cluster import KMeans  # slow to import, and detection has no use for it

    chosen = []
    for cells in frames:
        descriptors = _descriptors(cells.values, cells.levels)
        # Most cells are empty, and would take all the centres.
        appeal = (descriptors**2).sum((0, 2), dtype=float) + 1e-6
        count = SAMPLED_DESCRIPTORS // len(frames) + 1
        chosen.append(descriptors[:, rng.choice(len(appeal), count, p=appeal / appeal.sum())])
    centres = []
    for plain, order in zip(np.concatenate(chosen, axis=1), _MIRRORED, strict=True):
        odd = plain - plain[:, order]
        facing = np.linalg.eigh(odd.T @ odd)[1][:, -1]
        turned = np.where(odd @ facing[:, None] > 0, plain, plain[:, order])
        turned += rng.normal(0, 1e-4, turned.shape)  # k-means needs distinct points
        means = KMeans(CENTRES, n_init=1, max_iter=20, random_state=rng.integers(2**31))
        centres.append(means.fit(turned).cluster_centers_)
    return np.array(centres, np.float32)


def words_of(cells: Cells, vocabulary: np.ndarray) -> np.ndarray:
    """(VOCABULARIES, cells): the words of the block whose top left is each cell."""
    centres = np.concatenate([vocabulary, _in_a_mirror(vocabulary)], axis=1)
    return _nearest(_descriptors(cells.values, cells.levels), centres)


def facing_matters(vocabulary: np.ndarray) -> np.ndarray:
    """How far each word is from its mirror image. An empty block faces neither way."""
    return np.linalg.norm(vocabulary - _in_a_mirror(vocabulary), axis=2).ravel() / 2


def _in_a_mirror(vocabulary: np.ndarray) -> np.ndarray:
    return np.take_along_axis(vocabulary, _MIRRORED[:, None], axis=2)


def _mirrored_order() -> np.ndarray:
    """For each vocabulary, where a mirror puts each entry of a descriptor."""
    edges, flow = MIRRORED_CHANNEL[:BINS], MIRRORED_CHANNEL[BINS:] - BINS
    swaps = ((1, 0, 3, 2), edges), ((1, 0, 3, 2), flow), ((1, 0, 2, 3), flow)
    return np.array([np.concatenate([BINS * p + bins for p in parts]) for parts, bins in swaps])


_MIRRORED = _mirrored_order()


@kernel
def _descriptors(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Zero in the last row and column of each level, where no block fits."""
    out = np.zeros((VOCABULARIES, len(values), LENGTH), np.float32)
    block = np.empty((4, CHANNELS), np.float32)
    start = 0
    for level in levels:
        rows, columns = int(level[0]), int(level[1])
        for cell in range(start, start + (rows - 1) * columns):
            if (cell - start) % columns == columns - 1:
                continue
            for corner in range(4):
                for channel in range(CHANNELS):
                    value = values[cell + corner // 2 * columns + corner % 2, channel]
                    block[corner, channel] = value * np.float32(1 / 255)
                    out[channel // BINS, cell, corner * BINS + channel % BINS] = value / 255
            for b in range(BINS):
                flow = block[:, BINS + b]
                across = flow[0] + flow[2] - flow[1] - flow[3]
                down = flow[0] + flow[1] - flow[2] - flow[3]
                for part, change in enumerate((across, -across, down, -down)):
                    out[2, cell, part * BINS + b] = max(change, 0)
            for kind in range(VOCABULARIES):
                energy = np.float32(FAINT)
                for i in range(LENGTH):
                    energy += out[kind, cell, i] ** 2
                for i in range(LENGTH):
                    out[kind, cell, i] *= np.float32(1) / np.sqrt(energy)
        start += rows * columns
    return out


@kernel
def _nearest(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    words = np.empty(descriptors.shape[:2], np.uint8)
    distances = np.empty(2 * CENTRES, np.float32)
    for kind in range(VOCABULARIES):
        columns = np.ascontiguousarray(centres[kind].T)
        for cell in range(descriptors.shape[1]):
            distances[:] = 0
            for i in range(LENGTH):
                for word in range(2 * CENTRES):
                    distances[word] += (descriptors[kind, cell, i] - columns[i, word]) ** 2
            words[kind, cell] = distances.argmin()
    return words

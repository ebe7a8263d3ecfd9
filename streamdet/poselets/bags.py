"""Bag-of-words poselets: a weight for each visual word, summed over a box of any shape.

The best box is found by branch and bound (Lampert, Blaschko and Hofmann's efficient subwindow
search), over all levels at once.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamdet.features.cells import Cells
from streamdet.jit import kernel
from streamdet.poselets.matcher import Matcher
from streamdet.poselets.words import (
    CENTRES,
    LENGTH,
    VOCABULARIES,
    facing_matters,
    learn_vocabulary,
    words_of,
)

WORDS = VOCABULARIES * CENTRES
LONGEST_SIDE = 10  # cells: a poselet is a part of a pose, not all that is around it


@dataclass(frozen=True)
class Bags(Matcher):
    vocabulary: np.ndarray  # float32 (VOCABULARIES, CENTRES, LENGTH)
    # float32 (WORDS,): taken off each cell's count, so that a box gains nothing by its size
    frequency: np.ndarray

    @staticmethod
    def empty() -> "Bags":
        vocabulary, frequency = np.zeros((VOCABULARIES, CENTRES, LENGTH), "f"), np.zeros(WORDS, "f")
        weights = np.empty((0, 2, WORDS), "f")
        return Bags(weights, np.empty(0, "f"), np.empty(0, bool), vocabulary, frequency)

    @staticmethod
    def for_frames(frames: Sequence[Cells], rng: np.random.Generator) -> "Bags":
        """No poselets yet, but a vocabulary for them."""
        bags = replace(Bags.empty(), vocabulary=learn_vocabulary(frames, rng))
        counts = np.sum([bags.count_words(cells) for cells in frames], axis=0)
        return replace(bags, frequency=(VOCABULARIES * counts / counts.sum()).astype("f"))

    def count_words(self, cells: Cells) -> np.ndarray:
        """Over the whole region, whichever way they face."""
        words = words_of(cells, self.vocabulary) % CENTRES
        return np.concatenate([np.bincount(kind, minlength=CENTRES) for kind in words])

    def describe(self, cells: Cells, places: np.ndarray) -> np.ndarray:
        words = words_of(cells, self.vocabulary)
        return _histograms(words, cells.levels, places, self.frequency) * self._scales()

    def search(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        words = words_of(cells, self.vocabulary)
        return _best_boxes(words, cells.levels, self.weights * self._scales(), self.frequency)

    def _scales(self) -> np.ndarray:
        return np.stack([np.ones_like(self.frequency), facing_matters(self.vocabulary)])


@kernel
def _histograms(
    words: np.ndarray, levels: np.ndarray, places: np.ndarray, frequency: np.ndarray
) -> np.ndarray:
    out = np.zeros((len(places), 2, WORDS), np.float32)
    for i in range(len(places)):
        level, top, left, rows, columns = places[i]
        start, stride = int((levels[:level, 0] * levels[:level, 1]).sum()), int(levels[level, 1])
        for row in range(top, top + rows):
            for column in range(left, left + columns):
                for kind in range(VOCABULARIES):
                    word = words[kind, start + row * stride + column]
                    out[i, 0, kind * CENTRES + word % CENTRES] += 1
                    out[i, 1, kind * CENTRES + word % CENTRES] += 1 if word < CENTRES else -1
        out[i, 0] -= np.float32(rows * columns) * frequency
    return out


@kernel
def _best_boxes(
    words: np.ndarray, levels: np.ndarray, weights: np.ndarray, frequency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    scores = np.empty((len(weights), 2), np.float32)
    places = np.empty((len(weights), 2, 5), np.int64)
    shape = (len(levels), int(levels[:, 0].max()) + 1, int(levels[:, 1].max()) + 1)
    gains, losses = np.zeros(shape), np.zeros(shape)
    worth = np.empty((VOCABULARIES, 2 * CENTRES), np.float32)
    for poselet in range(len(weights)):
        even, odd = weights[poselet]
        usual = (even * frequency).sum()
        for facing in range(2):
            sign = np.float32(1 - 2 * facing)
            worth[:, :CENTRES] = (even + sign * odd).reshape(VOCABULARIES, CENTRES)
            worth[:, CENTRES:] = (even - sign * odd).reshape(VOCABULARIES, CENTRES)
            _integrate(words, levels, worth, usual, gains, losses)
            scores[poselet, facing] = _branch_and_bound(
                gains, losses, levels, places[poselet, facing]
            )
    return scores, places


@kernel
def _integrate(
    words: np.ndarray,
    levels: np.ndarray,
    worth: np.ndarray,
    usual: float,
    gains: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Integral images of the cells that add to a box's score, and of those that take from it."""
    cell = 0
    for level in range(len(levels)):
        for row in range(int(levels[level, 0])):
            gained = lost = 0.0
            for column in range(int(levels[level, 1])):
                score = -usual
                for kind in range(VOCABULARIES):
                    score += worth[kind, words[kind, cell]]
                gained, lost, cell = gained + max(score, 0), lost + min(score, 0), cell + 1
                gains[level, row + 1, column + 1] = gains[level, row, column + 1] + gained
                losses[level, row + 1, column + 1] = losses[level, row, column + 1] + lost


@kernel
def _sum(integral: np.ndarray, level: int, top: int, bottom: int, left: int, right: int) -> float:
    if top >= bottom or left >= right:
        return 0.0
    down_the_right = integral[level, bottom, right] - integral[level, top, right]
    return down_the_right - integral[level, bottom, left] + integral[level, top, left]


@kernel
def _branch_and_bound(
    gains: np.ndarray, losses: np.ndarray, levels: np.ndarray, place: np.ndarray
) -> float:
    """A set of boxes is a range for each of top, bottom, left and right.

    None of them beats the gains in the largest plus the losses in the smallest. Halving the most
    promising set until it is one box therefore ends on the best.
    """
    queue = [
        (-np.inf, level, (0, int(rows) - 1, 1, int(rows), 0, int(columns) - 1, 1, int(columns)))
        for level, (rows, columns) in enumerate(levels[:, :2])
    ]
    half: np.ndarray = np.empty(8, np.int64)
    while True:
        negated_bound, level, ranges = heapq.heappop(queue)
        widest = 0
        for side in range(2, 8, 2):
            if ranges[side + 1] - ranges[side] > ranges[widest + 1] - ranges[widest]:
                widest = side
        if ranges[widest] == ranges[widest + 1]:
            top, _, bottom, _, left, _, right, _ = ranges
            place[:] = level, top, left, bottom - top, right - left
            return -negated_bound
        middle = (ranges[widest] + ranges[widest + 1]) // 2
        for upper in range(2):
            half[:] = ranges
            half[widest + 1 - upper] = middle + upper
            t0, t1, b0, b1, l0, l1, r0, r1 = half
            if t0 < b1 and l0 < r1 and max(b0 - t1, r0 - l1) <= LONGEST_SIDE:
                bound = _sum(gains, level, t0, b1, l0, r1) + _sum(losses, level, t1, b0, l1, r0)
                heapq.heappush(queue, (-bound, level, (t0, t1, b0, b1, l0, l1, r0, r1)))

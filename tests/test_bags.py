from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support import mirror, random_region

from streamdet.features.cells import Cells
from streamdet.features.histograms import BINS, CHANNELS
from streamdet.poselets import words
from streamdet.poselets.bags import LONGEST_SIDE, WORDS, Bags
from streamdet.poselets.words import words_of


@pytest.fixture(scope="module")
def bags():
    rng = np.random.default_rng(0)
    return Bags.for_frames([random_region(rng)[1] for _ in range(20)], rng)


def every_box(levels):
    return np.array(
        [
            (level, top, left, bottom - top, right - left)
            for level, (rows, columns) in enumerate(levels[:, :2].astype(int))
            for top, bottom in combinations(range(rows + 1), 2)
            for left, right in combinations(range(columns + 1), 2)
            if max(bottom - top, right - left) <= LONGEST_SIDE
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_branch_and_bound_equals_exhaustive_search(bags, seed):
    rng = np.random.default_rng(seed)
    _, cells = random_region(rng, sides=(2, 15))
    weights = rng.standard_normal((8, 2, WORDS), np.float32)
    weights[0], weights[1] = 0, 1  # ties everywhere
    poselets = replace(
        bags,
        weights=weights,
        offsets=np.ones(8, "f"),
        either_way=rng.random(8) < 0.5,
        frequency=bags.frequency * np.float32(1 + 10 * (seed == 0)),  # once, no box gains
    )

    def scores(places):
        even, odd = np.einsum("bhw,phw->hbp", poselets.describe(cells, places), weights)
        return even + np.where(poselets.either_way, abs(odd), odd) + 1

    activations, places = poselets.match(cells)
    np.testing.assert_allclose(activations, scores(every_box(cells.levels)).max(0), atol=1e-2)
    np.testing.assert_allclose(activations, scores(places).diagonal(), atol=1e-2)


def test_words_are_the_nearest_centres_to_naive_descriptors(bags):
    (grid, *_), cells = random_region(np.random.default_rng(1))
    found = words_of(cells, bags.vocabulary)[:, : grid[..., 0].size].reshape(3, *grid.shape[:2])

    def descriptors(block):
        flow = block[..., BINS:]
        across, down = (flow[:, 0] - flow[:, 1]).sum(0), (flow[0] - flow[1]).sum(0)
        boundaries = np.maximum([across, -across, down, -down], 0)
        plain = np.array([part.ravel() for part in (block[..., :BINS], flow, boundaries)])
        return plain / np.sqrt(words.FAINT + (plain**2).sum(1, keepdims=True))

    for row, column in np.ndindex(grid.shape[0] - 1, grid.shape[1] - 1):
        block = grid[row : row + 2, column : column + 2] / 255
        facings = [descriptors(seen)[:, None] - bags.vocabulary for seen in (block, mirror(block))]
        distances = (np.concatenate(facings, axis=1) ** 2).sum(2)
        chosen = distances[np.arange(3), found[:, row, column]]
        np.testing.assert_allclose(chosen, distances.min(1), atol=1e-5)


def test_a_mirror_keeps_the_even_half_of_a_histogram_and_negates_the_odd(bags):
    (grid, *_), cells = random_region(np.random.default_rng(2))
    whole = np.array([[0, 0, 0, grid.shape[0] - 1, grid.shape[1] - 1]])
    plain, mirrored = (
        bags.describe(Cells(seen.reshape(-1, CHANNELS).copy(), cells.levels[:1]), whole)[0]
        for seen in (grid, mirror(grid))
    )
    assert abs(plain[1]).sum() > 5
    np.testing.assert_allclose(mirrored, plain * [[1], [-1]], atol=1e-3)

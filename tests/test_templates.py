import numpy as np
import pytest
from support import mirror, random_region

from streamdet.features.cells import PATCH_CELLS as SIDE
from streamdet.features.cells import Cells
from streamdet.features.histograms import BINS
from streamdet.poselets import sliding
from streamdet.poselets.matcher import boxes_of, windows
from streamdet.poselets.sliding import HALF
from streamdet.poselets.templates import Templates, as_grid


def normalised(window):
    edges, flow = window[..., :BINS], window[..., BINS:]
    edges = edges / np.sqrt(sliding.FAINT_EDGES + (edges**2).sum())
    flow = sliding.FLOW_WEIGHT * flow / np.sqrt(sliding.FAINT_FLOW + (flow**2).sum())
    return np.dstack([edges, flow])


@pytest.mark.parametrize("count", [1, 7, 32, 41])
def test_equals_a_naive_sliding_window(count):
    rng = np.random.default_rng(count)
    grids, cells = random_region(rng)
    weights = rng.standard_normal((count, 2, HALF), np.float32)
    poselets = Templates(weights, rng.random(count, np.float32), rng.random(count) < 0.5)
    activations, places = poselets.match(cells)
    for i, template in enumerate(as_grid(weights)):
        matches = []
        for grid, (rows, columns, x, y, side) in zip(grids, cells.levels, strict=True):
            for r, c in np.ndindex(int(rows) - SIDE + 1, int(columns) - SIDE + 1):
                window = normalised(grid[r : r + SIDE, c : c + SIDE] / 255)
                box = [x + c * side, y + r * side, x + (c + SIDE) * side, y + (r + SIDE) * side]
                for seen in [window, mirror(window)][: 1 + poselets.either_way[i]]:
                    matches.append(((template * seen).sum(), box))
        score, box = max(matches)
        assert activations[i] == pytest.approx(score + poselets.offsets[i], abs=5e-3)
        assert boxes_of(cells.levels, places)[i] == pytest.approx(box, abs=1e-2)


def test_a_patch_used_as_a_template_finds_itself():
    _, cells = random_region(np.random.default_rng(0))
    places = windows(cells.levels)
    patches = Templates.empty().describe(cells, places)
    offsets, either_way = np.zeros(len(places), "f"), np.ones(len(places), bool)
    found = Templates(patches - patches.mean(0), offsets, either_way).match(cells)[1]
    np.testing.assert_array_equal(found, places)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("lit", [1, 2, SIDE * SIDE * 2 * BINS])
def test_the_strongest_match_does_not_overflow(lit, sign):
    grid = np.zeros((SIDE, SIDE, 2 * BINS), np.uint8)
    grid.flat[:lit] = 255
    grid |= mirror(grid)
    cells = Cells(grid.reshape(-1, 2 * BINS), np.array([(SIDE, SIDE, 0, 0, 1)], "f"))
    weights = sign * Templates.empty().describe(cells, windows(cells.levels))
    scores, _ = Templates(weights, np.zeros(1, "f"), np.ones(1, bool)).match(cells)
    assert scores[0] == pytest.approx(sign * 2 * (normalised(grid / 255) ** 2).sum(), rel=1e-2)


def test_the_scorer_is_compiled_and_frees_the_gil():
    options = sliding.best_matches.targetoptions
    assert options["nogil"] and options["nopython"]

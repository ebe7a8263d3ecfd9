import numpy as np
import pytest

from streamdet.features.cells import PATCH_CELLS as SIDE
from streamdet.features.cells import Cells
from streamdet.features.histograms import CHANNELS, MIRRORED_CHANNEL
from streamdet.poselets import scorer
from streamdet.poselets.scorer import HALF, Poselets, list_places, patches_at, saturate


def random_region(rng):
    grids = [
        rng.integers(0, 256, (*rng.integers(SIDE, SIDE + 5, 2), CHANNELS), np.uint8)
        for _ in range(3)
    ]
    levels = [(*grid.shape[:2], *rng.uniform(-20, 200, 2), rng.uniform(4, 30)) for grid in grids]
    values = np.concatenate([grid.reshape(-1, CHANNELS) for grid in grids])
    return grids, Cells(values, np.array(levels, np.float32))


def mirror(window):
    return window[:, ::-1, MIRRORED_CHANNEL]


def as_picture(template):
    """A template as one weight for each cell and channel of a window."""
    even, odd = template.reshape(2, SIDE, SIDE // 2, CHANNELS)
    return np.concatenate([even + odd, mirror(even - odd)], axis=1)


@pytest.mark.parametrize("count", [1, 4, 7, 18])
def test_equals_a_naive_sliding_window(count):
    rng = np.random.default_rng(count)
    grids, cells = random_region(rng)
    templates = rng.standard_normal((count, 2, HALF), np.float32)
    poselets = Poselets(templates, np.full(count, 30, np.float32), rng.random(count) < 0.5)
    activations, boxes = poselets.score(cells)
    for i, template in enumerate(templates):
        matches = []
        for grid, (rows, columns, x, y, side) in zip(grids, cells.levels, strict=True):
            for r, c in np.ndindex(int(rows) - SIDE + 1, int(columns) - SIDE + 1):
                window = grid[r : r + SIDE, c : c + SIDE] / 255
                box = [x + c * side, y + r * side, x + (c + SIDE) * side, y + (r + SIDE) * side]
                for seen in [window, mirror(window)][: 1 + poselets.either_way[i]]:
                    matches.append(((as_picture(template) * seen).sum(), box))
        score, box = max(matches)
        assert activations[i] == pytest.approx(saturate(score + poselets.offsets[i]), abs=1e-3)
        assert boxes[i] == pytest.approx(box, abs=1e-2)


def test_a_patch_used_as_a_template_finds_itself():
    _, cells = random_region(np.random.default_rng(0))
    places = list_places(cells.levels)
    patches = patches_at(cells, places)
    poselets = Poselets(
        patches - patches.mean(0), np.zeros(len(places), "f"), np.ones(len(places), bool)
    )
    np.testing.assert_array_equal(poselets.match(cells)[1], places)


def test_the_scorer_is_compiled_and_frees_the_gil():
    options = scorer._best_matches.targetoptions
    assert options["nogil"] and options["nopython"]

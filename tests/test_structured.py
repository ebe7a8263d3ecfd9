import numpy as np
import pytest
from scipy.optimize import minimize

from streamdet.boxes import area, overlap, union
from streamdet.features.cells import PATCH_CELLS as SIDE
from streamdet.features.cells import Cells
from streamdet.features.histograms import CHANNELS
from streamdet.poselets import structured
from streamdet.poselets.bags import Bags
from streamdet.poselets.matcher import boxes_of
from streamdet.poselets.samples import Sample, Sketch, WeakBox
from streamdet.poselets.structured import Constraint, learn_directions, solve
from streamdet.poselets.templates import Templates
from streamdet.poselets.whitening import learn_whitening
from streamdet.progress import silent


@pytest.mark.parametrize("penalty", [0.001, 10])
@pytest.mark.parametrize("seed", range(3))
def test_the_solution_minimises_equation_2(seed, penalty, monkeypatch):
    monkeypatch.setattr(structured, "PENALTY", penalty)
    rng = np.random.default_rng(seed)
    slacks = np.array([0, 0, 1, 1, 2, 2, -1, -1, -2, -3, -4, -4])
    differences = rng.normal(0.3, 1, (len(slacks), 2, 3)).astype("f")
    losses = rng.uniform(0.2, 1, len(slacks))
    found = solve([Constraint(*row, 0) for row in zip(differences, losses, slacks, strict=True)])

    costs = penalty * np.array([1 / 3] * 3 + [structured.NEGATIVE_WEIGHT / 4] * 4)  # by slack
    primal = minimize(
        lambda x: (x[:6] @ x[:6] / 2 + costs @ x[6:] ** 2) / penalty,
        np.zeros(6 + 7),
        constraints={
            "type": "ineq",
            "fun": lambda x: differences.reshape(-1, 6) @ x[:6] - losses + x[6:][slacks],
        },
        tol=1e-12,
    )
    np.testing.assert_allclose(found.ravel(), primal.x[:6], atol=0.01 * abs(primal.x[:6]).max())


@pytest.mark.parametrize("kind", ["templates", "bags"])
def test_loose_boxes_teach_either_kind_where_a_pattern_is(kind):
    rng = np.random.default_rng(0)
    pattern = 255 * (rng.random((SIDE // 4, SIDE // 4, CHANNELS)) < 0.2).repeat(4, 0).repeat(4, 1)

    def scene(planted):
        grid = rng.integers(0, 256, (20, 20, CHANNELS)) * (rng.random((20, 20, CHANNELS)) < 0.2)
        row, column = rng.integers(1, 12, 2)
        if planted:
            grid[row : row + SIDE, column : column + SIDE] = pattern
        cells = Cells(grid.reshape(-1, CHANNELS).astype("u1"), np.float32([[20, 20, 0, 0, 10]]))
        return cells, 10.0 * np.array([column, row, column + SIDE, row + SIDE])

    shown, empty = [scene(True) for _ in range(10)], [scene(False)[0] for _ in range(20)]
    boxes = [WeakBox(c, box + rng.uniform(-8, 8, 4), i % 2) for i, (c, box) in enumerate(shown)]
    samples = [Sample(-1, i % 2, [cells]) for i, cells in enumerate(empty)]
    frames = empty + [cells for cells, _ in shown]
    blank = Templates.empty() if kind == "templates" else Bags.for_frames(frames, rng)
    whitening = learn_whitening(blank, frames, rng)
    sketch = Sketch("pattern", boxes, frozenset([0]), True)
    directions = learn_directions([sketch], samples, whitening, 2, silent)
    assert len(directions) == 3
    poselet = whitening.poselets(directions[-1], np.array([True]))
    without = max(poselet.match(scene(False)[0])[0][0] for _ in range(10))
    for cells, truth in (scene(True) for _ in range(10)):
        (score,), places = poselet.match(cells)
        assert score > without
        (box,) = boxes_of(cells.levels, places)
        assert overlap(box, truth) > 0.4 * area(union(box, truth))

import cv2
import numpy as np
import pytest
from support import moving_blocks, observe

from streamdet.features import histograms
from streamdet.features.histograms import BINS, CELL_PIXELS, CHANNELS, MIRRORED_CHANNEL


def naive_votes(vectors, ys, xs, shape, bins_a_half_turn):
    """Each vector's length, shared linearly between the nearest cells and bins."""
    dx, dy = vectors.reshape(-1, 2).T
    slant = 0.5 - 0.5 * dx / (abs(dx) + abs(dy) + 1e-12)
    angle = np.where(dy >= 0, slant, 2 - slant) * bins_a_half_turn
    sums = np.zeros((*shape, BINS))
    for row, column, b in np.ndindex(sums.shape):
        distances = ys.ravel() - row - 0.5, xs.ravel() - column - 0.5, (angle - b + 4) % BINS - 4
        sums[row, column, b] = np.hypot(dx, dy) @ np.maximum(1 - np.abs(distances), 0).prod(0)
    return sums


def as_polar(flow):
    return histograms.polar(flow.transpose(2, 0, 1).copy(), BINS // 2)


@pytest.mark.parametrize("seed", range(3))
def test_gradient_cells_equal_a_naive_version(seed):
    shape = (4 + seed, 7)
    image = np.random.default_rng(seed).integers(0, 256, np.multiply(shape, CELL_PIXELS) + 2, "u1")
    dy, dx = (2 * slope[1:-1, 1:-1] for slope in np.gradient(image.astype(float)))
    ys, xs = (np.indices(dx.shape) + 0.5) / CELL_PIXELS
    sums = naive_votes(np.dstack([dx, dy]), ys, xs, shape, BINS) / CELL_PIXELS**2
    energy = cv2.blur((sums**2).sum(2), (3, 3), borderType=cv2.BORDER_REPLICATE)[..., None]
    expected = np.minimum(sums / np.sqrt(energy + histograms.FAINT_CONTRAST**2), 1)
    cells = np.zeros((shape[0] + 1, shape[1] + 2, CHANNELS), np.uint8)
    histograms.gradient_cells(image, 1, 2, cells)
    np.testing.assert_allclose(cells[1:, 2:, :BINS], 255 * expected, atol=1.01)


@pytest.mark.parametrize(("x", "y", "step"), [(0, 0, 0.25), (-1.3, 2.2, 0.6)])
def test_flow_cells_equal_a_naive_version(x, y, step):
    flow = 20 * np.random.default_rng(0).standard_normal((14, 18, 2), np.float32)
    cells = np.zeros((6, 7, CHANNELS), np.uint8)
    histograms.flow_cells(as_polar(flow / 10), 0.1, x, y, step, cells)
    ys, xs = (np.indices(flow.shape[:2]) + 0.5) * step
    means = naive_votes(flow * step, y + ys, x + xs, (6, 7), BINS / 2) * step**2
    expected = means / (means + histograms.BRISK_SPEED)
    np.testing.assert_allclose(cells[..., BINS:], 255 * expected, atol=1.01)


def test_still_edges_count_for_less_than_moving_ones_and_grain_for_nothing():
    values = np.array([[255] * BINS + [flow] * BINS for flow in (0, 3, 100)], np.uint8)
    histograms.finish_cells(values)
    assert 0 < values[0, 0] < values[1, 0] < values[2, 0]
    assert values[:, BINS].tolist() == [0, 0, round((255 * (100 - histograms.NOISE_FLOOR)) ** 0.5)]


def test_a_mirrored_picture_gives_mirrored_cells():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (5 * CELL_PIXELS + 2, 6 * CELL_PIXELS + 2), np.uint8)
    flow = 10 * rng.standard_normal((10, 12, 2), np.float32)
    plain, mirrored = np.zeros((2, 5, 6, CHANNELS), np.uint8)
    turned = image[:, ::-1].copy(), flow[:, ::-1] * np.float32([-1, 1])
    for cells, (picture, vectors) in ((plain, (image, flow)), (mirrored, turned)):
        histograms.gradient_cells(picture, 0, 0, cells)
        histograms.flow_cells(as_polar(vectors), 1.0, 0.0, 0.0, 0.5, cells)
    np.testing.assert_allclose(mirrored[:, ::-1, MIRRORED_CHANNEL].astype(int), plain, atol=1)


def test_the_border_of_the_frame_leaves_no_trace():
    tight = observe(lambda t: moving_blocks(t, (16, 16), size=(128, 128)), 0.5)[-1]
    roomy = observe(lambda t: moving_blocks(t, (16, 16), size=(320, 240)), 0.5)[-1]
    np.testing.assert_allclose(tight[0].cells.values.astype(int), roomy[0].cells.values, atol=20)


def test_flow_is_the_same_at_any_frame_rate():
    flows = []
    for fps in (10, 15, 60):
        (view,) = observe(lambda t: moving_blocks(t, (20, 20)), 1.001, fps)[-1]
        flows.append(view.cells.values[:, BINS:].sum(0))
    assert all(flow.argmax() == 0 for flow in flows)  # to the right
    assert [flow[0] for flow in flows] == pytest.approx([flows[0][0]] * 3, rel=0.2)


def test_a_change_of_exposure_is_no_flow():
    def flow_with(exposure):
        def picture_at(time):
            return cv2.convertScaleAbs(moving_blocks(time, (20, 20)), alpha=exposure(time))

        (view,) = observe(picture_at, 1)[-1]
        return view.cells.values[:, BINS:].sum(0)

    steady, fading = flow_with(lambda _: 0.8), flow_with(lambda time: 1.0 if time < 0.9 else 0.8)
    np.testing.assert_allclose(fading, steady, atol=0.1 * steady.max())


def test_a_region_at_rest_is_described_seldom_and_without_flow():
    seen = observe(lambda t: moving_blocks(min(t, 1), (20, 20)), 2)
    moving, resting = ([view.cells for (view,) in part] for part in (seen[5:15], seen[18:]))
    assert len(set(map(id, moving))) == len(moving)
    assert len(set(map(id, resting))) <= 3
    assert not any(cells.values[:, BINS:].any() for cells in resting)

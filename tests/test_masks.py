import cv2
import numpy as np
import pytest

from streamdet.features import masks

SHAPES = [(1, 1), (3, 200), (37, 5), (120, 180)]


def greys(shape, seed=0, top=256):
    return np.random.default_rng(seed).integers(0, top, shape, np.uint8)


def median(values):
    return np.quantile(values[:: masks.STRIDE, :: masks.STRIDE], 0.5, method="higher")


@pytest.mark.parametrize("shape", SHAPES)
def test_gain_and_noise_are_medians(shape):
    earlier, now = greys(shape), greys(shape, 1, 99)
    expected = median((now + 32.0) / (earlier + 32.0))
    assert masks.gain(earlier, now, 32) == pytest.approx(expected, abs=1 / masks.GAIN_STEPS)
    assert masks.noise_limit(now) == max(masks.LEAST_CHANGE, 4 * int(median(now)))


def test_the_greatest_gain_is_measured():
    dark = np.zeros((8, 8), np.uint8)
    assert masks.gain(dark, dark + 255, 32) == pytest.approx(287 / 32, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("above", "reach", "least"), [(128, 1, 5), (252, 4, 1), (999, 1, 1)])
def test_crowding_equals_a_box_filter(shape, above, reach, least):
    values, box = greys(shape), (2 * reach + 1,) * 2
    over = np.pad((values.astype(int) > above).astype("f"), reach)
    counts = cv2.boxFilter(over, -1, box, normalize=False)[reach:-reach, reach:-reach]
    np.testing.assert_array_equal(masks.crowded(values, above, reach, least), counts >= least)


def test_tiles_are_counted_once_each():
    mask = np.zeros((40, 80), np.uint8)
    mask[5:15, 19:21] = mask[39, 79] = 1
    assert masks.tiles_touched(mask) == 5

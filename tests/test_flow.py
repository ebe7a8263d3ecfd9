import cv2
import numpy as np
import pytest
from scipy import ndimage

from streamdet.features import flow
from streamdet.features.flow import optical_flow


def texture(seed, shape=(56, 72)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 2.5)
    return (128 + 40 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def naive_refine(before, now, u, v, steps):
    def around(values):
        return 25 * ndimage.uniform_filter(values, 5, mode="constant")

    gy, gx = (np.pad(slope[2:-2, 2:-2], 2) for slope in np.gradient(now))
    normal = np.stack([around(a * b) for a in (gx, gy) for b in (gx, gy)], -1)
    normal = normal.reshape(*now.shape, 2, 2) + flow.DAMPING * np.eye(2)
    for _ in range(steps):
        origins = np.indices(now.shape) - (v, u)
        warped = ndimage.map_coordinates(before, origins, order=1, mode="nearest")
        linear = warped - now + gx * u + gy * v
        target = np.dstack([around(gx * linear), around(gy * linear)])
        target += flow.DAMPING * np.dstack([u, v])
        u, v = np.linalg.solve(normal, target[..., None])[..., 0].transpose(2, 0, 1)
    return np.array([u, v])


@pytest.mark.parametrize("seed", range(3))
def test_refining_equals_a_naive_version(seed):
    now = texture(seed, (20, 24 + 4 * seed)).astype(np.float32)
    before = np.roll(now, 1, axis=seed % 2)
    found = np.random.default_rng(seed).uniform(-1, 1, (2, *now.shape)).astype(np.float32)
    expected = naive_refine(before, now, *found, steps=2)
    flow._refine(before, now, found, 2)
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("shift", [(0.5, 0), (-2, 1.5), (4, -3), (0, 5)])
def test_a_shift_is_recovered(shift):
    before = texture(0)
    move = np.float32([[1, 0, shift[0]], [0, 1, shift[1]]])
    now = cv2.warpAffine(before, move, before.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    inside = (slice(10, -10),) * 2
    changed = cv2.blur(cv2.absdiff(now, before), (3, 3))[inside] > flow.MOVING_CHANGE
    found = [np.median(axis[inside][changed]) for axis in optical_flow(before, now)]
    assert found == pytest.approx(shift, abs=0.25)


def test_the_ground_beside_a_mover_has_no_flow():
    before, now = texture(0), texture(0)
    before[20:36, 20:36] = now[20:36, 22:38] = texture(1, (16, 16))
    found = optical_flow(before, now)
    assert np.median(found[0, 23:33, 25:35]) == pytest.approx(2, abs=0.5)
    found[:, 19:37, 19:39] = 0
    assert not found.any()

"""Dense optical flow between two small pictures: Lucas-Kanade, from coarse to fine.

Each pixel's error is linearised about its own flow, which keeps the iteration stable with one warp
of the whole picture (FOLKI, by Le Besnerais and Champagnat). Pictures are handled as flat rows, so
that every loop but the warp's vectorises.
"""

import numpy as np

from streamdet.jit import kernel

OCTAVES = 3
SIDE_MULTIPLE = 2 ** (OCTAVES - 1)
COARSE_STEPS, FINE_STEPS = 3, 2
DAMPING = 40.0  # in squared grey levels a pixel, over a window: weaker texture moves little
STILL_CHANGE, MOVING_CHANGE = 2.0, 6.0  # grey levels between which flow comes to be believed


@kernel
def optical_flow(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """(2, rows, columns): how far across and down each pixel of `now` has come."""
    pairs = [(before.astype(np.float32), now.astype(np.float32))]
    for _ in range(OCTAVES - 1):
        pairs.append((_halve(pairs[-1][0]), _halve(pairs[-1][1])))
    flow = np.zeros((2, *pairs[-1][0].shape), np.float32)
    for octave in range(OCTAVES - 1, -1, -1):
        _refine(pairs[octave][0], pairs[octave][1], flow, COARSE_STEPS if octave else FINE_STEPS)
        if octave:
            flow = _double(flow)
    _doubt_the_unchanged(pairs[0][0], pairs[0][1], flow)
    return flow


@kernel
def _halve(picture: np.ndarray) -> np.ndarray:
    half = np.empty((picture.shape[0] // 2, picture.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        for x in range(half.shape[1]):
            upper = picture[2 * y, 2 * x] + picture[2 * y, 2 * x + 1]
            lower = picture[2 * y + 1, 2 * x] + picture[2 * y + 1, 2 * x + 1]
            half[y, x] = (upper + lower) * np.float32(0.25)
    return half


@kernel
def _double(flow: np.ndarray) -> np.ndarray:
    double = np.empty((2, 2 * flow.shape[1], 2 * flow.shape[2]), np.float32)
    for axis in range(2):
        for y in range(double.shape[1]):
            for x in range(flow.shape[2]):
                double[axis, y, 2 * x] = double[axis, y, 2 * x + 1] = 2 * flow[axis, y >> 1, x]
    return double


@kernel
def _sum_around(values: np.ndarray, width: int, spare: np.ndarray) -> None:
    """In place, over windows of 5×5. Two zeros at a row's ends keep rows apart."""
    count = len(values)
    across = spare[2 * width + 2 :]
    for i in range(count - 4):
        across[i] = values[i] + values[i + 1] + values[i + 2] + values[i + 3] + values[i + 4]
    b, c, d, e = spare[width:], spare[2 * width :], spare[3 * width :], spare[4 * width :]
    for i in range(count):
        values[i] = spare[i] + b[i] + c[i] + d[i] + e[i]


@kernel
def _refine(before: np.ndarray, now: np.ndarray, flow: np.ndarray, steps: int) -> None:
    rows, width = now.shape
    count = rows * width
    work = np.zeros((8, count), np.float32)
    gx, gy, xx, xy, yy, ex, ey, error = (
        work[0], work[1], work[2], work[3], work[4], work[5], work[6], work[7],
    )  # fmt: skip
    spare = np.zeros(count + 4 * width, np.float32)
    for y in range(2, rows - 2):
        for x in range(width - 4):
            at = np.uint64(y * width + x + 2)
            gx[at] = (now[y, x + 3] - now[y, x + 1]) * np.float32(0.5)
            gy[at] = (now[y + 1, x + 2] - now[y - 1, x + 2]) * np.float32(0.5)
    for i in range(count):
        xx[i], xy[i], yy[i] = gx[i] * gx[i], gx[i] * gy[i], gy[i] * gy[i]
    for product in (xx, xy, yy):
        _sum_around(product, width, spare)
    u, v, damping = flow[0].ravel(), flow[1].ravel(), np.float32(DAMPING)
    for _ in range(steps):
        _warp_error(before.ravel(), now, u, v, error)
        for i in range(count):
            linear = error[i] + gx[i] * u[i] + gy[i] * v[i]
            ex[i], ey[i] = gx[i] * linear, gy[i] * linear
        _sum_around(ex, width, spare)
        _sum_around(ey, width, spare)
        for i in range(count):
            a, b, c = xx[i] + damping, xy[i], yy[i] + damping
            p, q = ex[i] + damping * u[i], ey[i] + damping * v[i]
            inverse = np.float32(1) / (a * c - b * b)
            u[i], v[i] = (c * p - b * q) * inverse, (a * q - b * p) * inverse


@kernel
def _warp_error(
    before: np.ndarray, now: np.ndarray, u: np.ndarray, v: np.ndarray, error: np.ndarray
) -> None:
    """Each pixel where the flow says that it was, less itself now."""
    rows, width = now.shape
    zero, right, bottom = np.float32(0), np.float32(width - 1.001), np.float32(rows - 1.001)
    one, row = np.uint32(1), np.uint32(width)
    for y in range(rows):
        for x in range(width):
            i = np.uint64(y * width + x)
            across = min(max(np.float32(x) - u[i], zero), right)
            down = min(max(np.float32(y) - v[i], zero), bottom)
            left, top = np.int32(across), np.int32(down)
            across, down = across - np.float32(left), down - np.float32(top)
            at = np.uint32(top * width + left)
            upper = before[at] + (before[at + one] - before[at]) * across
            lower = before[at + row] + (before[at + row + one] - before[at + row]) * across
            error[i] = upper + (lower - upper) * down - now[y, x]


@kernel
def _doubt_the_unchanged(before: np.ndarray, now: np.ndarray, flow: np.ndarray) -> None:
    """A window lends its flow to the still ground beside a limb. Take that back."""
    change = np.abs(now - before)
    rows, width = change.shape
    beliefs = np.zeros_like(change)
    for y in range(rows - 2):
        above, line, below = change[y], change[y + 1], change[y + 2]
        for x in range(width - 2):
            around = above[x + 1] + line[x] + line[x + 2] + below[x + 1]
            mean = around * np.float32(0.15) + line[x + 1] * np.float32(0.4)
            belief = (mean - np.float32(STILL_CHANGE)) / np.float32(MOVING_CHANGE - STILL_CHANGE)
            beliefs[y + 1, x + 1] = min(max(belief, np.float32(0)), np.float32(1))
    for axis in range(2):
        for y in range(rows):
            for x in range(width):
                flow[axis, y, x] *= beliefs[y, x]

"""Kernels that turn pixels and flow into cells of orientation histograms."""

import numpy as np

from streamdet.jit import kernel

BINS = 8
CHANNELS = 2 * BINS  # gradient orientations over half a turn, then flow directions over a whole
CELL_PIXELS = 6
# For each channel, the one that it becomes in a mirror.
MIRRORED_CHANNEL = np.array([0, 7, 6, 5, 4, 3, 2, 1, 12, 11, 10, 9, 8, 15, 14, 13])

FAINT_CONTRAST = 4.0  # grey levels across two pixels; weaker texture is not amplified
BRISK_SPEED = 2.0  # cells a second at which a flow channel is half full
STILL_EDGE = 0.3  # the weight of gradients in a cell without flow
NOISE_FLOOR = 12  # of 255: the grain of the ground, which differs with every camera and codec
MOVING_FLOW = 40  # the sum of a cell's flow channels at which it counts as fully moving


@kernel
def _half_turns(x: np.float32, y: np.float32) -> np.float32:
    """A cheap angle of (x, y) in [0, 2]: exact at multiples of 45°, within 4° between."""
    slant = np.float32(0.5) - np.float32(0.5) * x / (abs(x) + abs(y) + np.float32(1e-12))
    return slant if y >= 0 else np.float32(2) - slant


@kernel
def polar(vectors: np.ndarray, bins_a_half_turn: int) -> np.ndarray:
    """(2, rows, columns) of x and y, as lengths and angles in bins."""
    result = np.empty_like(vectors)
    xs, ys = vectors[0].ravel(), vectors[1].ravel()
    lengths, angles = result[0].ravel(), result[1].ravel()
    for i in range(len(xs)):
        lengths[i] = np.sqrt(xs[i] * xs[i] + ys[i] * ys[i])
        angles[i] = _half_turns(xs[i], ys[i]) * np.float32(bins_a_half_turn)
    return result


@kernel
def _pool(
    votes: np.ndarray, x: float, y: float, step: float, rows: int, columns: int
) -> np.ndarray:
    """The mean vote in each bin, as (columns, rows, BINS) with a spare cell on every side.

    Votes are `polar` pixels, `step` cells wide, from (x, y). Each is shared between the nearest two
    bins, rows and columns; the last in a second pass, which vectorises.
    """
    height, width = votes.shape[1:]
    strips = np.zeros((width, (rows + 2) * BINS), np.float32)
    bins = np.uint32(BINS)
    for i in range(height):
        place = y + (i + 0.5) * step + 0.5
        if not 0 <= place < rows + 1:
            continue
        upper, down = np.uint32(int(place) * BINS), np.float32(place % 1)
        for j in range(width):
            length = votes[0, i, j]
            if length > 0:
                whole = np.uint32(votes[1, i, j])
                first, second = upper + whole % bins, upper + (whole + np.uint32(1)) % bins
                to_second = length * (votes[1, i, j] - np.float32(whole))
                to_first = length - to_second
                strips[j, first] += to_first - to_first * down
                strips[j, second] += to_second - to_second * down
                strips[j, first + bins] += to_first * down
                strips[j, second + bins] += to_second * down
    sums = np.zeros((columns + 2, (rows + 2) * BINS), np.float32)
    for j in range(width):
        place = x + (j + 0.5) * step + 0.5
        if 0 <= place < columns + 1:
            for column in range(int(place), int(place) + 2):
                weight = np.float32((1 - abs(place - column)) * step**2)
                for k in range(sums.shape[1]):
                    sums[np.uint64(column), k] += strips[j, k] * weight
    return sums.reshape(columns + 2, rows + 2, BINS)


@kernel
def gradient_cells(image: np.ndarray, top: int, left: int, cells: np.ndarray) -> None:
    """Fill the gradient channels from (top, left) on. `image` has a pixel more on each side."""
    height, width = image.shape[0] - 2, image.shape[1] - 2
    slopes = np.empty((2, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            slopes[0, y, x] = np.float32(image[y + 1, x + 2]) - np.float32(image[y + 1, x])
            slopes[1, y, x] = np.float32(image[y + 2, x + 1]) - np.float32(image[y, x + 1])
    rows, columns = height // CELL_PIXELS, width // CELL_PIXELS
    means = _pool(polar(slopes, BINS), 0.0, 0.0, 1 / CELL_PIXELS, rows, columns)
    energy = np.zeros((columns, rows), np.float32)
    for column in range(columns):
        for row in range(rows):
            for b in range(BINS):
                energy[column, row] += means[column + 1, row + 1, b] ** 2
    for column in range(columns):
        for row in range(rows):
            around = np.float32(0)
            for x in (max(column - 1, 0), column, min(column + 1, columns - 1)):
                for y in (max(row - 1, 0), row, min(row + 1, rows - 1)):
                    around += energy[np.uint64(x), np.uint64(y)]
            gain = np.float32(255) / np.sqrt(around / np.float32(9) + np.float32(FAINT_CONTRAST**2))
            for b in range(BINS):
                value = min(means[column + 1, row + 1, b] * gain, np.float32(255))
                cells[np.uint64(top + row), np.uint64(left + column), b] = np.uint8(value)


@kernel
def flow_cells(
    flow: np.ndarray, seconds: float, x: float, y: float, step: float, cells: np.ndarray
) -> None:
    """Fill the flow channels from `polar` flow, which is in its own pixels and took these seconds.

    In cells, its corner lies at (x, y) and each of its pixels is `step` wide.
    """
    rows, columns = cells.shape[:2]
    means = _pool(flow, x, y, step, rows, columns)
    flat, brisk = means.ravel(), np.float32(BRISK_SPEED * seconds / step)
    for i in range(len(flat)):
        flat[i] = np.float32(255) * flat[i] / (flat[i] + brisk)
    for row in range(rows):
        for column in range(columns):
            for b in range(BINS):
                cells[row, column, BINS + b] = np.uint8(means[column + 1, row + 1, b])


# Square roots, so that what is there counts for more than how strong it is.
_ROOTS = np.round(np.sqrt(255 * (np.arange(256) - NOISE_FLOOR).clip(0))).astype(np.uint8)


@kernel
def finish_cells(values: np.ndarray) -> None:
    """Weaken still edges, which tell more of the room than of the action. Then take roots."""
    for i in range(len(values)):
        flow = 0
        for b in range(BINS, CHANNELS):
            flow += values[i, b]
            values[i, b] = _ROOTS[values[i, b]]
        weight = int(256 * (STILL_EDGE + min(flow, MOVING_FLOW) * ((1 - STILL_EDGE) / MOVING_FLOW)))
        for b in range(BINS):
            values[i, b] = _ROOTS[np.uint64((values[i, b] * weight + 128) >> 8)]

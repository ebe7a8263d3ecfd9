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
STILL_EDGE = 0.5  # the weight of gradients in a cell without flow
NOISE_FLOOR = 12  # of 255: the grain of the ground, which differs with every camera and codec
MOVING_FLOW = 40  # the sum of a cell's flow channels at which it counts as fully moving


@kernel
def _half_turns(x: np.float32, y: np.float32) -> np.float32:
    """A cheap angle of (x, y) in [0, 2]: exact at multiples of 45°, within 4° between."""
    slant = np.float32(0.5) - np.float32(0.5) * x / (abs(x) + abs(y) + np.float32(1e-12))
    return slant if y >= 0 else np.float32(2) - slant


@kernel
def gradient_cells(image: np.ndarray) -> np.ndarray:
    """The gradient channels. `image` has one pixel more on each side than the cells cover."""
    rows, columns = image.shape[0] // CELL_PIXELS, image.shape[1] // CELL_PIXELS
    width = columns * CELL_PIXELS
    # Votes are shared between the nearest two bins, rows of cells and, afterwards, columns.
    strips = np.zeros((rows + 2, width, BINS), np.float32)
    strength = np.empty(width, np.float32)
    angle = np.empty(width, np.float32)
    for y in range(rows * CELL_PIXELS):
        above, line, below = image[y], image[y + 1], image[y + 2]
        for x in range(width):
            dx = np.float32(line[x + 2]) - np.float32(line[x])
            dy = np.float32(below[x + 1]) - np.float32(above[x + 1])
            strength[x] = np.sqrt(dx * dx + dy * dy)
            angle[x] = _half_turns(dx, dy) * np.float32(BINS)
        place = (y + 0.5) / CELL_PIXELS + 0.5
        upper, lower, down = strips[int(place)], strips[int(place) + 1], np.float32(place % 1)
        for x in range(width):
            whole = np.uint32(angle[x])
            first, second = whole % np.uint32(BINS), (whole + np.uint32(1)) % np.uint32(BINS)
            to_second = strength[x] * (angle[x] - np.float32(whole))
            to_first = strength[x] - to_second
            upper[x, first] += to_first - to_first * down
            upper[x, second] += to_second - to_second * down
            lower[x, first] += to_first * down
            lower[x, second] += to_second * down
    sums = np.zeros((rows, columns + 2, BINS), np.float32)
    for x in range(width):
        place = (x + 0.5) / CELL_PIXELS + 0.5
        left, across = int(place), np.float32(place % 1)
        for row in range(rows):
            for b in range(BINS):
                vote = strips[row + 1, x, b] / np.float32(CELL_PIXELS**2)
                sums[row, left, b] += vote - vote * across
                sums[row, left + 1, b] += vote * across
    return _normalise_contrast(sums[:, 1:-1])


@kernel
def _normalise_contrast(sums: np.ndarray) -> np.ndarray:
    rows, columns = sums.shape[:2]
    cells = np.empty((rows, columns, BINS), np.uint8)
    energy = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            for b in range(BINS):
                energy[row, column] += sums[row, column, b] ** 2
    for row in range(rows):
        for column in range(columns):
            around = np.float32(0)
            for y in (max(row - 1, 0), row, min(row + 1, rows - 1)):
                for x in (max(column - 1, 0), column, min(column + 1, columns - 1)):
                    around += energy[y, x]
            gain = np.float32(255 / np.sqrt(around / 9 + FAINT_CONTRAST**2))
            for b in range(BINS):
                cells[row, column, b] = np.uint8(min(sums[row, column, b] * gain, np.float32(255)))
    return cells


@kernel
def flow_cells(flow: np.ndarray, x: float, y: float, step: float, cells: np.ndarray) -> None:
    """Fill the flow channels from `flow`, in its own pixels a second.

    In cells, its corner lies at (x, y) and each of its pixels is `step` wide.
    """
    rows, columns = cells.shape[:2]
    sums = np.zeros((rows + 2, columns + 2, BINS), np.float32)
    for i in range(flow.shape[0]):
        down = y + (i + 0.5) * step + 0.5
        for j in range(flow.shape[1]):
            dx, dy = flow[i, j, 0], flow[i, j, 1]
            across = x + (j + 0.5) * step + 0.5
            if (dx == 0 and dy == 0) or not (0 <= down < rows + 1 and 0 <= across < columns + 1):
                continue
            angle = _half_turns(dx, dy) * (BINS / 2)
            speed = np.sqrt(dx * dx + dy * dy) * step**3  # in cells, times the share of a cell
            row, column, b = int(down), int(across), int(angle)
            for r, by_row in ((row, row + 1 - down), (row + 1, down - row)):
                for c, by_column in ((column, column + 1 - across), (column + 1, across - column)):
                    vote = speed * by_row * by_column
                    sums[r, c, b % BINS] += vote * (b + 1 - angle)
                    sums[r, c, (b + 1) % BINS] += vote * (angle - b)
    for row in range(rows):
        for column in range(columns):
            for b in range(BINS):
                mean = sums[row + 1, column + 1, b]
                cells[row, column, BINS + b] = np.uint8(255 * mean / (mean + BRISK_SPEED))


@kernel
def finish_cells(values: np.ndarray) -> None:
    """Weaken still edges, which tell more of the room than of the action. Then take square roots,
    so that what is there counts for more than how strong it is."""
    for i in range(len(values)):
        flow = np.float32(0)
        for b in range(BINS):
            flow += values[i, BINS + b]
        weight = np.float32(STILL_EDGE + np.minimum(flow / MOVING_FLOW, 1) * (1 - STILL_EDGE))
        for b in range(CHANNELS):
            value = np.float32(values[i, b]) * (weight if b < BINS else np.float32(1))
            value = max(value - np.float32(NOISE_FLOOR), np.float32(0))
            values[i, b] = np.uint8(np.sqrt(np.float32(255) * value) + np.float32(0.5))

"""Kernels that compare two thumbnails. A mask is uint8, of zeros and ones."""

import numpy as np

from streamdet.jit import kernel

LEAST_CHANGE = 4  # grey levels
STRIDE = 4  # of the pixels that a median is taken from
GAIN_STEPS = 256


@kernel
def _median(counts: np.ndarray) -> int:
    value, left = 0, counts.sum() // 2
    while left >= counts[value]:
        value, left = value + 1, left - counts[value]
    return value


@kernel
def gain(earlier: np.ndarray, now: np.ndarray, black: int) -> float:
    """How much brighter most of the picture has become, counted from `black` below zero."""
    counts = np.zeros(GAIN_STEPS * (255 + black) // black + 2, np.int32)
    for y in range(0, now.shape[0], STRIDE):
        for x in range(0, now.shape[1], STRIDE):
            counts[int(GAIN_STEPS * (now[y, x] + black) / (earlier[y, x] + black) + 0.5)] += 1
    return _median(counts) / GAIN_STEPS


@kernel
def noise_limit(change: np.ndarray) -> int:
    counts = np.zeros(256, np.int32)
    for y in range(0, change.shape[0], STRIDE):
        for x in range(0, change.shape[1], STRIDE):
            counts[change[y, x]] += 1
    return max(LEAST_CHANGE, 4 * _median(counts))


@kernel
def crowded(values: np.ndarray, above: int, reach: int, least: int) -> np.ndarray:
    """A mask of where at least so many values within `reach` are above the limit."""
    rows, columns = values.shape
    width, side = columns + 2 * reach, 2 * reach + 1
    padded = np.zeros((rows + side) * width, np.uint8)
    for y in range(rows):
        line = padded[(y + reach) * width + reach :]
        for x in range(columns):
            line[x] = values[y, x] > np.uint8(min(above, 255))
    for step in (1, width):  # sums across, then down
        sums = np.zeros(len(padded), np.uint8)
        for shift in range(side):
            shifted = padded[shift * step :]
            for i in range(len(shifted)):
                sums[i] += shifted[i]
        padded = sums
    mask = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        line = padded[y * width :]
        for x in range(columns):
            mask[y, x] = line[x] >= np.uint8(least)
    return mask


@kernel
def tiles_touched(mask: np.ndarray) -> int:
    """Of 4 × 4."""
    rows, columns, touched = mask.shape[0] // 4, mask.shape[1] // 4, 0
    for tile in range(16):
        found = np.uint8(0)
        for y in range(rows):
            line = mask[tile // 4 * rows + y, tile % 4 * columns :]
            for x in range(columns):
                found |= line[x]
        touched += int(found)
    return touched

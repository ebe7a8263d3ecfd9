"""Describing a region by grids of cells at the scales worth searching.

The scales follow the region's size, so a region costs about the same near or far, and nothing
depends on the size of the frame.
"""

import math
from typing import NamedTuple

import numpy as np

from streamdet.boxes import Box, area
from streamdet.features.flow import SIDE_MULTIPLE, optical_flow
from streamdet.features.histograms import (
    BINS,
    CELL_PIXELS,
    CHANNELS,
    finish_cells,
    flow_cells,
    gradient_cells,
    polar,
)
from streamdet.features.pyramid import Pyramid

PATCH_CELLS = 8  # the side of a poselet
LEVELS = 5
LEVELS_PER_OCTAVE = 2
FINEST_CELLS = 16  # the most cells along a region's size
LEAST_CELL = 4.0  # source pixels
FLOW_PIXELS = 56  # along a region's size


class Cells(NamedTuple):
    """The grids of all levels, packed so that one kernel call reads them."""

    values: np.ndarray  # uint8 (cells, CHANNELS): each level row by row, finest first
    levels: np.ndarray  # float32 (LEVELS, 5): rows, columns, then x, y and cell side in pixels


def describe(earlier: Pyramid, frame: Pyramid, box: Box) -> Cells:
    size = size_of(box)
    levels = [_grid(box, side) for side in _cell_sides(size)]
    flow, flow_x, flow_y, flow_step = _measure_flow(earlier, frame, box, size)
    values = np.zeros((sum(rows * columns for rows, columns, *_ in levels), CHANNELS), np.uint8)
    start, seconds = 0, frame.time - earlier.time
    for rows, columns, x, y, side in levels:
        cells = values[start : start + rows * columns].reshape(rows, columns, CHANNELS)
        start += rows * columns
        _measure_edges(frame, x, y, side, cells)
        flow_cells(flow, seconds, (flow_x - x) / side, (flow_y - y) / side, flow_step / side, cells)
    finish_cells(values)
    return Cells(values, np.array(levels, np.float32))


def size_of(box: Box) -> float:
    return max(box[3] - box[1], math.sqrt(area(box) / 1.5), LEAST_CELL * 6)


def _measure_flow(
    earlier: Pyramid, frame: Pyramid, box: Box, size: float
) -> tuple[np.ndarray, float, float, float]:
    """Flow in and just around the box only, so that a bystander's motion stays out."""
    step = max(size / FLOW_PIXELS, 1.0)
    width, height = (
        SIDE_MULTIPLE * max(6, math.ceil(side / step / SIDE_MULTIPLE) + 2)
        for side in (box[2] - box[0], box[3] - box[1])
    )
    x, y = (box[0] + box[2] - width * step) / 2, (box[1] + box[3] - height * step) / 2
    before, now = (pyramid.window(x, y, step, width, height) for pyramid in (earlier, frame))
    return polar(optical_flow(before, now), BINS // 2), x, y, step


def _measure_edges(frame: Pyramid, x: float, y: float, side: float, cells: np.ndarray) -> None:
    """Cells outside the frame stay empty, like plain ground, lest its border be learned."""
    top, left = max(0, round(-y / side)), max(0, round(-x / side))
    rows = min(cells.shape[0], round((frame.height - y) / side)) - top
    columns = min(cells.shape[1], round((frame.width - x) / side)) - left
    if rows > 0 and columns > 0:
        step = side / CELL_PIXELS
        corner = x + left * side - step, y + top * side - step
        picture = frame.window(*corner, step, columns * CELL_PIXELS + 2, rows * CELL_PIXELS + 2)
        gradient_cells(picture, top, left, cells)


def _cell_sides(size: float) -> list[float]:
    """Sides come from one fixed ladder, so they hold steady while a region grows a little."""
    finest = math.ceil(LEVELS_PER_OCTAVE * math.log2(max(size / FINEST_CELLS, LEAST_CELL)))
    return [2 ** ((finest + level) / LEVELS_PER_OCTAVE) for level in range(LEVELS)]


def _grid(box: Box, side: float) -> tuple[int, int, float, float, float]:
    """The grid that holds every patch centred in the box."""
    left, top, right, bottom = (round(edge / side) for edge in box)
    x, y = (left - PATCH_CELLS / 2) * side, (top - PATCH_CELLS / 2) * side
    return bottom - top + PATCH_CELLS, right - left + PATCH_CELLS, x, y, side

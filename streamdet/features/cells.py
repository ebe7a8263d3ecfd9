"""Describing a region by grids of cells at the scales worth searching.

The scales follow the region's size, so a region costs about the same near or far, and nothing
depends on the size of the frame.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box, area
from streamdet.features.histograms import (
    BINS,
    CELL_PIXELS,
    CHANNELS,
    finish_cells,
    flow_cells,
    gradient_cells,
)
from streamdet.features.pyramid import Pyramid

PATCH_CELLS = 8  # the side of a poselet
LEVELS = 5
LEVELS_PER_OCTAVE = 2
FINEST_CELLS = 16  # the most cells along a region's size
LEAST_CELL = 4.0  # source pixels
FLOW_PIXELS = 88  # along a region's size
STILL_CHANGE, MOVING_CHANGE = 2.0, 6.0  # grey levels between which flow comes to be believed


class Cells(NamedTuple):
    """The grids of all levels, packed so that one kernel call reads them."""

    values: np.ndarray  # uint8 (cells, CHANNELS): each level row by row, finest first
    levels: np.ndarray  # float32 (LEVELS, 5): rows, columns, then x, y and cell side in pixels


class CellExtractor:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)

    def extract(self, earlier: Pyramid, frame: Pyramid, box: Box) -> Cells:
        size = max(box[3] - box[1], math.sqrt(area(box) / 1.5), LEAST_CELL * 6)
        levels = [_grid(box, side) for side in _cell_sides(size)]
        flow, flow_x, flow_y, flow_step = self._measure_flow(earlier, frame, box, size)
        values = np.zeros((sum(rows * columns for rows, columns, *_ in levels), CHANNELS), np.uint8)
        start = 0
        for rows, columns, x, y, side in levels:
            cells = values[start : start + rows * columns].reshape(rows, columns, CHANNELS)
            start += rows * columns
            _measure_edges(frame, x, y, side, cells)
            flow_cells(flow, (flow_x - x) / side, (flow_y - y) / side, flow_step / side, cells)
        finish_cells(values)
        return Cells(values, np.array(levels, np.float32))

    def _measure_flow(
        self, earlier: Pyramid, frame: Pyramid, box: Box, size: float
    ) -> tuple[np.ndarray, float, float, float]:
        """Flow in and just around the box only, so that a bystander's motion stays out."""
        step = size / FLOW_PIXELS
        # Sides in multiples of 8, and never so short that DIS fails on its coarsest scale.
        width, height = (
            8 * max(4, math.ceil(side / step / 8) + 1)
            for side in (box[2] - box[0], box[3] - box[1])
        )
        x, y = (box[0] + box[2] - width * step) / 2, (box[1] + box[3] - height * step) / 2
        now, before = (pyramid.window(x, y, step, width, height) for pyramid in (frame, earlier))
        # From now back to before, so that the flow lies where the limbs are now.
        backward = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        half = (width // 2, height // 2)
        change = cv2.resize(cv2.blur(cv2.absdiff(now, before), (3, 3)), half)
        belief = ((change - np.float32(STILL_CHANGE)) / (MOVING_CHANGE - STILL_CHANGE)).clip(0, 1)
        belief *= -0.5 / (frame.time - earlier.time)
        return cv2.resize(backward, half) * belief[..., None], x, y, 2 * step


def _measure_edges(frame: Pyramid, x: float, y: float, side: float, cells: np.ndarray) -> None:
    """Cells outside the frame stay empty, like plain ground, lest its border be learned."""
    top, left = max(0, round(-y / side)), max(0, round(-x / side))
    rows = min(cells.shape[0], round((frame.height - y) / side)) - top
    columns = min(cells.shape[1], round((frame.width - x) / side)) - left
    if rows > 0 and columns > 0:
        step = side / CELL_PIXELS
        corner = x + left * side - step, y + top * side - step
        picture = frame.window(*corner, step, columns * CELL_PIXELS + 2, rows * CELL_PIXELS + 2)
        cells[top : top + rows, left : left + columns, :BINS] = gradient_cells(picture)


def _cell_sides(size: float) -> list[float]:
    """Sides come from one fixed ladder, so they hold steady while a region grows a little."""
    finest = math.ceil(LEVELS_PER_OCTAVE * math.log2(max(size / FINEST_CELLS, LEAST_CELL)))
    return [2 ** ((finest + level) / LEVELS_PER_OCTAVE) for level in range(LEVELS)]


def _grid(box: Box, side: float) -> tuple[int, int, float, float, float]:
    """The grid that holds every patch centred in the box."""
    left, top, right, bottom = (round(edge / side) for edge in box)
    x, y = (left - PATCH_CELLS / 2) * side, (top - PATCH_CELLS / 2) * side
    return bottom - top + PATCH_CELLS, right - left + PATCH_CELLS, x, y, side

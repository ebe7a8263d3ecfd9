"""A picture of each poselet, drawn from its weights: a model holds no footage."""

from pathlib import Path

import cv2
import numpy as np

from streamdet.charts import chart
from streamdet.features.cells import PATCH_CELLS
from streamdet.features.histograms import BINS
from streamdet.poselets.bags import Bags
from streamdet.poselets.bank import Poselets
from streamdet.poselets.templates import as_grid
from streamdet.poselets.words import CENTRES

SIDE = 160  # pixels
COLUMNS, ROWS = 10, 12  # on one sheet
_EDGE, _FLOW = (255, 255, 255), (255, 150, 30)


def draw_sheets(folder: Path, poselets: Poselets) -> None:
    grids = [*as_grid(poselets.templates.weights), *_favourite_words(poselets.bags)]
    for page, start in enumerate(range(0, len(grids), COLUMNS * ROWS), 1):
        shown = list(zip(poselets.names, grids, strict=True))[start : start + COLUMNS * ROWS]
        rows = -(-len(shown) // COLUMNS)
        width, height = 1.5 * COLUMNS, 1.75 * rows + 0.4
        with chart(folder / f"poselets-{page}.png", width, height) as figure:
            figure.set_layout_engine("none")  # much faster, for so many
            figure.suptitle("White: edges. Orange: motion.", y=1 - 0.1 / height)
            for i, (name, grid) in enumerate(shown):
                x, y = 1.5 * (i % COLUMNS) + 0.05, height - 0.4 - 1.75 * (i // COLUMNS + 1)
                corner = round(x * figure.dpi), round((y + 0.05) * figure.dpi)
                figure.figimage(
                    cv2.resize(portrait(grid), (140, 140), interpolation=cv2.INTER_AREA), *corner
                )
                figure.text(x / width, (y + 1.5) / height, name[:22])


def portrait(grid: np.ndarray) -> np.ndarray:
    """RGB, from (rows, columns, channels): the edges that count for it, and each cell's motion."""
    picture, cell = np.zeros((2 * SIDE, 2 * SIDE, 3), np.uint8), 2 * SIDE / len(grid)
    turns = np.arange(BINS) / BINS
    along = np.stack([-np.sin(np.pi * turns), np.cos(np.pi * turns)], 1)  # across the gradient
    motion = grid[..., BINS:] @ np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], 1)
    motion *= 0.9 * cell / max(np.hypot(*motion.T).max(), grid.max(), 1e-9)
    edges = grid[..., :BINS].clip(0) / max(grid[..., :BINS].max(), 1e-9)

    def point(row: int, column: int, offset: np.ndarray) -> list[int]:
        return ((np.array([column, row]) + 0.5) * cell + offset).round().astype(int).tolist()

    for row, column, b in zip(*np.unravel_index(edges.argsort(None), edges.shape), strict=True):
        if (strength := float(edges[row, column, b])) > 0.1:
            ends = (point(row, column, sign * 0.45 * cell * along[b]) for sign in (-1, 1))
            cv2.line(picture, *ends, [strength * c for c in _EDGE], 3, cv2.LINE_AA)  # type: ignore[call-overload]
    for row, column in np.argwhere(0.25 * cell < np.hypot(*motion.T).T):
        start, end = (point(row, column, sign * motion[row, column] / 2) for sign in (-1, 1))
        cv2.arrowedLine(picture, start, end, _FLOW, 3, cv2.LINE_AA, tipLength=0.35)
    return picture


def _favourite_words(bags: Bags) -> list[np.ndarray]:
    """A bag has no layout, so its grid holds its 16 best words of edges and of flow, best first."""
    across, grids = PATCH_CELLS // 2, []
    for even, odd in bags.weights:
        worth = (even + abs(odd)).reshape(-1, CENTRES)[:2].clip(0)
        best = np.argsort(-worth)[:, : across**2, None]
        words = np.take_along_axis(bags.vocabulary[:2] * worth[..., None], best, axis=1)
        blocks = words.reshape(2, across, across, 2, 2, BINS).transpose(1, 3, 2, 4, 0, 5)
        grids.append(blocks.reshape(PATCH_CELLS, PATCH_CELLS, 2 * BINS))
    return grids

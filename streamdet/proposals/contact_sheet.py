"""One picture with a row of frames for each segment."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdet.charts import DOTS_AN_INCH, chart
from streamdet.progress import Progress
from streamdet.proposals.review import caption, frames_at
from streamdet.proposals.search import Segment

MOST_ROWS = 100
COLUMNS = 5
WIDTH, HEIGHT, CAPTION, GAP = 240, 160, 26, 4  # pixels


def write_contact_sheet(path: Path, segments: Sequence[Segment], progress: Progress) -> None:
    """Of the first `MOST_ROWS`."""
    segments, pitch = segments[:MOST_ROWS], HEIGHT + CAPTION
    page = np.full((len(segments) * pitch, COLUMNS * (WIDTH + GAP), 3), 255, np.uint8)
    filled = [0] * len(segments)
    for row, image, _, _ in frames_at(segments, _spread, progress):
        small = _thumbnail(image, segments[row])
        top, left = row * pitch + CAPTION, filled[row] * (WIDTH + GAP)
        page[top : top + small.shape[0], left : left + small.shape[1]] = small[..., ::-1]
        filled[row] += 1
    with chart(path, page.shape[1] / DOTS_AN_INCH, len(page) / DOTS_AN_INCH) as figure:
        figure.set_layout_engine("none")
        figure.figimage(page, zorder=-1)
        for row, segment in enumerate(segments):
            baseline = 1 - (row * pitch + CAPTION - 6) / len(page)
            figure.text(0.003, baseline, f"{row + 1}.  {caption(segment)}")


def _spread(segment: Segment, rate: float) -> np.ndarray:
    return np.linspace(segment.start, segment.end, 2 * COLUMNS + 1)[1::2]


def _thumbnail(image: np.ndarray, segment: Segment) -> np.ndarray:
    scale = min(WIDTH / image.shape[1], HEIGHT / image.shape[0])
    size = [max(1, int(side * scale)) for side in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    x1, y1, x2, y2 = (round(edge * scale) for edge in segment.box)
    return cv2.rectangle(small, (x1, y1), (x2, y2), (0, 200, 255))

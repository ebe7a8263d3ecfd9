"""A picture of an event's keyframes, with the poselets that contributed (the paper's Figure 4)."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from streamdet.boxes import Box, union
from streamdet.charts import chart
from streamdet.explanation.script import wording
from streamdet.explanation.terms import Explanation, Term

SHOWN = 3  # terms of each sort
MARGIN = 0.04  # around the action, as a share of its height
PANEL, LINE = 3.4, 0.165  # inches
_COLOURS = ("#d62728", "#0a84ff", "#1a9c3e")


def with_images(
    explanations: Sequence[Explanation], frames: Iterable[tuple[np.ndarray, float]]
) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Each explanation's index and keyframe images, as soon as the video has shown them all."""
    wanted: dict[float, list[int]] = {}
    for i, explanation in enumerate(explanations):
        for moment in explanation.keyframes:
            wanted.setdefault(moment.time, []).append(i)
    gathered: dict[int, list[np.ndarray]] = {}
    for image, time in frames:
        for i in wanted.pop(time, ()):
            gathered.setdefault(i, []).append(image)
            if len(gathered[i]) == len(explanations[i].keyframes):
                yield i, gathered.pop(i)
        if not wanted:
            return


def draw_storyboard(
    path: Path, title: str, explanation: Explanation, images: Sequence[np.ndarray]
) -> None:
    boxes = []
    for n, (_, (region, _, found), _) in enumerate(explanation.keyframes):
        terms = explanation.strongest(n, SHOWN)
        boxes += [region.box, *(found[term.poselets[0]] for term in terms if _is_drawn(term))]
    x1, y1, x2, y2 = reduce(union, boxes)
    margin, (height, width) = MARGIN * (y2 - y1), images[0].shape[:2]
    view = (
        max(0, x1 - margin),
        max(0, y1 - margin),
        min(width, x2 + margin),
        min(height, y2 + margin),
    )
    tall = PANEL * min(1.3, (view[3] - view[1]) / (view[2] - view[0]))
    lines = 4 * SHOWN + 1
    with chart(path, PANEL * max(2, len(images)), tall + LINE * lines + 0.7) as figure:
        figure.suptitle(title, weight="bold")
        grid = figure.subplots(2, len(images), height_ratios=[tall, LINE * lines], squeeze=False)
        for n, (image, (picture, legend)) in enumerate(zip(images, grid.T, strict=True)):
            _draw_frame(picture, image, view)
            picture.set_title(f"Keyframe {n + 1}, at {explanation.keyframes[n].time:.2f} s")
            legend.set(ylim=(lines, 0))
            legend.axis("off")
            _draw_terms(picture, legend, explanation, n)


def _is_drawn(term: Term) -> bool:
    return term.kind == "now" and term.is_in_view


def _draw_frame(axes: Axes, image: np.ndarray, view: Box) -> None:
    left, top, right, bottom = map(int, view)
    axes.imshow(image[top:bottom, left:right, ::-1], extent=(left, right, bottom, top))
    axes.autoscale(False)
    axes.axis("off")


def _draw_terms(picture: Axes, legend: Axes, explanation: Explanation, n: int) -> None:
    names, boxes = explanation.model.poselets.names, explanation.keyframes[n].sighting.boxes
    unary, pairs = explanation.unary(n).sum(), explanation.pairs(n).sum()
    legend.text(0, 0, f"All poselets {unary:+.2f}, all pairs {pairs:+.2f}", va="top", weight="bold")
    for row, term in enumerate(explanation.strongest(n, SHOWN)):
        colour = "#444444"
        if _is_drawn(term):  # these come first
            colour, inset = _COLOURS[row], 2 * row  # poselets often share a box
            x1, y1, x2, y2 = boxes[term.poselets[0]] + (inset, inset, -inset, -inset)
            picture.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, lw=2))
        text = f"{term.value:+.4f}  {wording(term, names)}"
        legend.text(0, row + 1, text, va="top", color=colour, clip_on=True)

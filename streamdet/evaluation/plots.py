"""The pictures of a report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from streamdet.charts import chart
from streamdet.evaluation.clips import ClipOutcome
from streamdet.evaluation.detections import hits
from streamdet.evaluation.figures import Figures, interval
from streamdet.evaluation.proposals import COUNTS, METHODS, USUAL_COUNT, USUAL_TIOU
from streamdet.evaluation.streams import StreamOutcome
from streamdet.proposals.dictionary import LEARNERS

Curve = dict[float, tuple[int, int]]  # at each x: how many were right, of how many


def confusion(path: Path, clips: Sequence[ClipOutcome]) -> None:
    counts = Counter((clip.action, clip.named[1.0]) for clip in clips)
    names = sorted({name for pair in counts for name in pair})
    matrix = np.array([[counts[truth, named] for named in names] for truth in names])
    side = 2.5 + 0.4 * len(names)
    with chart(path, side, side) as figure:
        axes = figure.subplots()
        axes.imshow(matrix, cmap="Blues")
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if count > matrix.max() / 2 else "black"
            axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Named", ylabel="Labelled")


def accuracy(path: Path, against: str, curve: Curve, paper: dict[float, float]) -> None:
    with chart(path, 5.5, 3.6) as figure:
        axes = figure.subplots()
        lows, highs = zip(*(interval(*counts) for counts in curve.values()), strict=True)
        axes.fill_between(list(curve), lows, highs, alpha=0.2, label="95% interval")
        axes.plot(list(curve), [part / whole for part, whole in curve.values()], "o-", label="Here")
        axes.plot(
            list(paper), list(paper.values()), "kx", label="The paper, on UT-Interaction set 1"
        )
        axes.set(xlabel=against, ylabel="Accuracy", ylim=(0, 1.02), xticks=list(curve))
        _finish(axes)


def roc(
    path: Path, rates: np.ndarray, curves: dict[float, np.ndarray], paper: tuple[float, float]
) -> None:
    with chart(path, 5.5, 4.2) as figure:
        axes = figure.subplots()
        for least, curve in curves.items():
            axes.plot(rates, curve, label=f"Localisation score of {least:g} or more")
        axes.plot(*paper, "kx", label="The paper, at 0.5")
        axes.set(xlabel="False positive rate", ylabel="True positive rate", ylim=(0, 1.02))
        _finish(axes)


def timeline(path: Path, stream: StreamOutcome) -> None:
    """A lane for each action: its labels shaded, its probability, and its events as bars."""
    names = sorted({*stream.probabilities, *(label.action for label in stream.video.labels)})
    found = hits(stream)
    with chart(path, 11, 0.9 + 0.42 * len(names)) as figure:
        axes = figure.subplots()
        for lane, name in enumerate(names):
            if name in stream.probabilities:
                axes.plot(stream.times, lane + 0.8 - 0.6 * stream.probabilities[name], "k", lw=0.7)
        for label in stream.video.labels:
            lane, span = names.index(label.action), label.span(stream.duration)
            axes.fill_between(span, lane + 0.05, lane + 0.9, color="#cfe3f5")
        for event in stream.events:
            if event.phase in ("ended", "withdrawn"):
                verdict = "#1a9c3e" if event.id in found else "#d62728"
                colour = verdict if event.phase == "ended" else "#999999"
                axes.hlines(names.index(event.action) + 0.1, event.start, event.end, colour, lw=3)
        axes.set_yticks(np.arange(len(names)) + 0.5, names)
        axes.set(xlim=(0, stream.duration), ylim=(len(names), 0), xlabel="Seconds")
        axes.set_title(stream.video.path.name)


def proposal_recall(path: Path, by_method: Figures) -> None:
    with chart(path, 11, 4) as figure:
        by_count, by_tiou = figure.subplots(1, 2, sharey=True)
        for method, figures in by_method.items():
            for axes, key in ((by_count, "recall_by_count"), (by_tiou, "recall_by_tiou")):
                style = "o-" if method in LEARNERS else "--"
                curve = figures[key]
                axes.plot([*map(float, curve)], [*curve.values()], style, label=METHODS[method])
                axes.grid(True, alpha=0.3)
        by_count.set(xscale="log", ylim=(0, 1.02), ylabel=f"Recall at tIoU {USUAL_TIOU:g}")
        by_count.set_xticks(COUNTS, [f"{count:g}" for count in COUNTS])
        by_count.set_xlabel("Proposals for each labelled action")
        by_tiou.set(xlabel="tIoU", ylabel=f"Recall with {USUAL_COUNT:g} proposals for each")
        figure.legend(*by_tiou.get_legend_handles_labels(), loc="outside right upper")


def _finish(axes: Axes) -> None:
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")

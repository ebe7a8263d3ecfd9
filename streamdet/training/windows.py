"""The windows of footage that dictionaries learn from: on actions, beside them, and elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from streamdet.progress import Progress, in_parallel
from streamdet.proposals.candidates import Timeline, tiou
from streamdet.proposals.snippets import LASTING, snip
from streamdet.training.examples import Example
from streamdet.training.footage import Footage
from streamdet.training.lessons import Lessons

MOST_FINDING, MOST_MISSING, MOST_IDLE = 200, 160, 300
# In shares of a label: windows that find it, and those that miss it and so must score less.
FINDING = np.array([(0, 1), (-0.1, 0.9), (0.1, 1.1), (-0.1, 1.1)])
MISSING = np.array([(-0.45, 0.55), (0.45, 1.45), (0.25, 0.75), (-0.6, 1.6)])
IDLE_SPACING = 0.4  # seconds
IDLE_OVERLAP = 0.35  # the most tIoU of a background window with a label
EVENNESS = 0.7  # from 0, where windows are drawn evenly, to 1, where videos or actions are


class Window(NamedTuple):
    example: int
    span: tuple[float, float]
    label: int  # an action, or -1


def choose_windows(lessons: Lessons, lengths: np.ndarray, rng: np.random.Generator) -> list[Window]:
    finding, missing, idle = [], [], []
    examples = lessons.examples
    for i, (example, label) in enumerate(zip(examples, lessons.labels.tolist(), strict=True)):
        start, end = example.span
        if label >= 0:
            finding += [Window(i, span, label) for span in start + (end - start) * FINDING]
            missing += [Window(i, span, -1) for span in start + (end - start) * MISSING]
            missing += [Window(i, span, -1) for span in _ill_fitting(start, end, lengths, rng)]
        elif not example.variation.is_decoy:  # a turned action may be one that has no name yet
            idle += [Window(i, span, -1) for span in _idle_spans(example, lengths, rng)]

    def draw(windows: list[Window], kinds: Sequence[Hashable], most: int) -> list[Window]:
        if len(windows) <= most:
            return windows
        counts = Counter(kinds)
        weights = np.array([counts[kind] for kind in kinds]) ** -EVENNESS
        return [windows[i] for i in rng.choice(len(windows), most, False, weights / weights.sum())]

    return [
        *draw(finding, [window.label for window in finding], MOST_FINDING),
        *draw(missing, [examples[window.example].action for window in missing], MOST_MISSING),
        *draw(idle, [examples[window.example].video.path for window in idle], MOST_IDLE),
    ]


def cut_windows(
    lessons: Lessons, windows: Sequence[Window], progress: Progress
) -> tuple[list[Window], np.ndarray]:
    """The windows with their snippets, which follow the region of each one's example."""
    by_footage: dict[Footage, list[Window]] = defaultdict(list)
    for window in windows:
        by_footage[lessons.examples[window.example].footage].append(window)

    def cut(footage: Footage) -> np.ndarray:
        own = by_footage[footage]
        spans = np.array([window.span for window in own])
        # Running means need a run-up. Leaving out the rest bounds the work on a long video.
        begins, ends = spans[:, 0] - 3 * LASTING, spans[:, 1] + LASTING
        moments = snip(f for f in footage.replay() if ((begins <= f[1]) & (f[1] <= ends)).any())
        regions = np.array([_region(lessons.examples[w.example], w.span) for w in own])
        return Timeline(moments).of_regions(spans, regions)

    snippets = in_parallel(cut, list(by_footage), "Cutting snippets", progress)
    return [window for own in by_footage.values() for window in own], np.vstack(snippets)


def _ill_fitting(
    start: float, end: float, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Windows on a label that are as long as other actions are, and far too short or long."""
    unlike = lengths[abs(np.log(lengths / (end - start))) > np.log(2)].repeat(2)
    starts = start + rng.random(len(unlike)) * (end - start - unlike)
    return np.column_stack([starts, starts + unlike])


def _idle_spans(example: Example, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    duration = example.footage.duration
    middles = np.arange(example.span[0], example.span[1], IDLE_SPACING)
    reaches = rng.choice(lengths, (len(middles), 1)) * (-0.5, 0.5)
    spans = (middles[:, None] + reaches).clip(0, duration)
    labelled = np.array([label.span(duration) for label in example.video.labels])
    return spans[tiou(spans, labelled).max(1, initial=0) < IDLE_OVERLAP]


def _region(example: Example, span: tuple[float, float]) -> int:
    """The id of the example's region nearest to the middle of the span."""
    nearest = abs(example.times - np.mean(span)).argmin()
    return int(example.footage.views["id"][example.indices[nearest]])

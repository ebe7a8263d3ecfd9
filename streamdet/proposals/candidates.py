"""Candidates: stretches of time that follow one region, each sampled at a few snippets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamdet.boxes import Box
from streamdet.proposals.snippets import FEATURES, Moment

# The penalty grows as √n while the error is a mean, so every candidate has as many snippets.
SAMPLES = 8
STRIDE = 0.1  # of a candidate's length
SHORTEST, LONGEST = 0.5, 60.0  # seconds
MOST_MODES = 6
MODE_WIDTH = 0.25  # the log ratio within which durations belong to one mode
OUTLIERS = 0.12  # the share of durations that may be left without a mode
NEAREST_FRAME = 0.5  # seconds; with none this near, a sample is empty

PHASES = (np.arange(SAMPLES) + 0.5) / SAMPLES
_CENTRALITY = 1 - abs(PHASES - 0.51)


@dataclass(frozen=True)
class Proposal:
    start: float
    end: float
    score: float  # 0 to 1; from 0.5 it scores as an action
    box: Box


class Candidates(NamedTuple):
    spans: np.ndarray  # (candidates, 2)
    snippets: np.ndarray  # (candidates, SAMPLES, FEATURES); zero where the region is missing
    boxes: np.ndarray  # (candidates, 4): around all of the samples
    motion: np.ndarray  # (candidates,): the mean area that changes


class Timeline:
    """Some frames' snippets, as tables with a row for each frame and a column for each region."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        counts = np.array([len(snippets) for snippets, _ in moments] + [0])
        snippets = [snippet for snippets, _ in moments for snippet in snippets]
        self._times = np.array([time for _, time in moments])
        # Index -1 is an empty frame in `_table`, and an empty snippet in the rest.
        self._table = np.full((len(counts), max(counts.max(), 1)), -1)
        self._table[np.arange(self._table.shape[1]) < counts[:, None]] = range(len(snippets))
        self._features = np.array([*(s.features for s in snippets), np.zeros(FEATURES, np.float32)])
        self._ids = np.array([*(s.region.id for s in snippets), -1])
        self._motion = np.array([*(s.region.motion for s in snippets), 0])
        self._boxes = np.array([*(s.region.box for s in snippets), (np.inf,) * 2 + (-np.inf,) * 2])

    def candidates(self, spans: np.ndarray) -> Candidates:
        """One for each region in the middle of each span, or as near to it as any is."""
        present = self._sample(spans)
        middle = present[np.arange(len(spans)), ((present >= 0).any(2) * _CENTRALITY).argmax(1)]
        of_span = (middle >= 0).nonzero()[0]
        spans, chosen = spans[of_span], self._follow(middle[middle >= 0], present[of_span])
        boxes = self._boxes[chosen]
        around = np.hstack([boxes[..., :2].min(1), boxes[..., 2:].max(1)])
        return Candidates(spans, self._features[chosen], around, self._motion[chosen].mean(1))

    def of_regions(self, spans: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """The snippets of the one candidate in each span that follows the region with an id."""
        present = self._sample(spans)
        nearness = (self._ids[present] == regions[:, None, None]) * _CENTRALITY[:, None]
        best = nearness.reshape(len(spans), -1).argmax(1)
        anchors = present.reshape(len(spans), -1)[np.arange(len(spans)), best]
        return self._features[self._follow(anchors, present)]

    def _sample(self, spans: np.ndarray) -> np.ndarray:
        """The snippets that there are at each sample of each span."""
        times = spans[:, :1] + np.diff(spans) * PHASES
        frames = np.searchsorted(self._times, times - 1e-6).clip(max=len(self._times) - 1)
        return self._table[np.where(abs(self._times[frames] - times) <= NEAREST_FRAME, frames, -1)]

    def _follow(self, anchors: np.ndarray, present: np.ndarray) -> np.ndarray:
        """In each frame the same region or, since regions merge and split, the one in its place."""
        own, others = self._boxes[anchors][:, None, None], self._boxes[present]
        sides = np.minimum(own, others)[..., 2:] - np.maximum(own, others)[..., :2]
        claims = sides.clip(0).prod(-1)
        claims[self._ids[present] == self._ids[anchors][:, None, None]] = np.inf
        best = np.take_along_axis(present, claims.argmax(2, keepdims=True), 2)[..., 0]
        return np.where(claims.max(2) > 0, best, -1)


def slide(lengths: Iterable[float], origin: float, after: float, until: float) -> np.ndarray:
    """The spans of every length that end between two times, in a video that began at `origin`."""
    spans = []
    for length in lengths:
        first, last = (
            max(0, int((time - origin - length + 1e-6) // (STRIDE * length)) + 1)
            for time in (after, until)
        )
        starts = origin + STRIDE * length * np.arange(first, last)
        spans.append(np.column_stack([starts, np.minimum(starts + length, until)]))
    return np.vstack(spans)


def usual_lengths(by_action: Sequence[np.ndarray]) -> np.ndarray:
    """The modes of the durations, commonest first until only outliers are left; then sorted."""
    logs = [np.log(np.clip(each, SHORTEST, LONGEST)) for each in by_action if len(each)]
    left, modes = np.sort(np.concatenate(logs)), list[float]()
    outliers = OUTLIERS * len(left)
    while len(left) > outliers and len(modes) < MOST_MODES:
        ends = np.searchsorted(left, left + MODE_WIDTH)
        first = (ends - np.arange(len(left))).argmax()
        modes.append(left[first : ends[first]].mean())
        left = np.delete(left, slice(first, ends[first]))
    for each in logs:  # a rare action's durations are no outliers
        usual = np.sort(each)[len(each) // 2]
        if min(abs(usual - mode) for mode in modes) > 1.5 * MODE_WIDTH:
            modes.append(usual)
    return np.sort(np.exp(modes)).round(2)


def tiou(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The temporal intersection over union of each span with each of the others."""
    a, b = spans.reshape(-1, 1, 2), others.reshape(1, -1, 2)
    earlier, later = np.minimum(a, b), np.maximum(a, b)
    return (earlier[..., 1] - later[..., 0]).clip(0) / (later[..., 1] - earlier[..., 0])

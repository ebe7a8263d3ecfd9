"""From a stream of described frames to proposals, in memory that does not grow with the stream."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from streamdet.features.observer import LONGEST_GAP, View
from streamdet.proposals.candidates import Candidates, Proposal, Timeline, slide, tiou
from streamdet.proposals.dictionary import Judge
from streamdet.proposals.snippets import Moment, Snipper

MOST_OVERLAP = 0.25  # tIoU between proposals
BATCH_SECONDS = 10.0


class Slider:
    """Cuts candidates as they end, in batches."""

    def __init__(self, lengths: Sequence[float], batch: float = BATCH_SECONDS) -> None:
        self._lengths, self._batch = lengths, batch
        self._snipper = Snipper()
        self._moments: deque[Moment] = deque()
        self._origin = self._cut_until = 0.0

    def update(self, views: Sequence[View], time: float) -> Candidates | None:
        cut = None
        if self._moments and time - self._moments[-1][1] > LONGEST_GAP:
            cut = self.finish(self._moments[-1][1])
        if not self._moments:
            self._origin = self._cut_until = time
        self._moments.append(self._snipper.update(views, time))
        return cut or (self._cut(time) if time - self._cut_until >= self._batch else None)

    def finish(self, end: float) -> Candidates | None:
        """What is left. A stretch shorter than every candidate is one candidate."""
        if not self._moments:
            return None
        is_short = end - self._origin < self._lengths[0] - 1e-6
        cut = self._cut(end, np.array([[self._origin, end]]) if is_short else None)
        self._moments.clear()
        return cut

    def _cut(self, until: float, spans: np.ndarray | None = None) -> Candidates:
        if spans is None:
            spans = slide(self._lengths, self._origin, self._cut_until, until)
        cut, self._cut_until = Timeline(self._moments).candidates(spans), until
        while len(self._moments) > 1 and self._moments[0][1] < until - self._lengths[-1]:
            self._moments.popleft()
        return cut


class Suppressor:
    """Greedy suppression of overlaps, which gives on a stream what it would on the whole."""

    def __init__(self, longest: float, least_score: float = 0.0, by_place: bool = False) -> None:
        """With `by_place`, candidates in different parts of the picture leave each other be."""
        self._reach = (1 - MOST_OVERLAP) * longest
        self._least_score, self._by_place = least_score, by_place
        self._pending = np.empty((0, 7))  # start, end, score and box

    @property
    def earliest(self) -> float:
        """The start of the first undecided candidate."""
        return self._pending[:, 0].min(initial=math.inf)

    def add(self, candidates: Candidates, scores: np.ndarray) -> None:
        rows = np.column_stack([candidates.spans, scores, candidates.boxes])
        self._pending = np.vstack([self._pending, rows[scores >= self._least_score]])

    def settle(self, now: float = math.inf) -> list[Proposal]:
        """The proposals that no candidate that ends after `now` can displace."""
        rows = self._pending[np.lexsort([self._pending[:, 0], -self._pending[:, 2]])]
        rivals = tiou(rows[:, :2], rows[:, :2]) > MOST_OVERLAP
        if self._by_place:
            begins_before_end = (rows[:, None, 3:5] < rows[:, 5:]).all(2)
            rivals &= begins_before_end & begins_before_end.T
        waits, gone, settled = rows[:, 1] > now - self._reach, np.zeros(len(rows), bool), []
        for i, (start, end, score, *box) in enumerate(rows.tolist()):
            if gone[i]:
                continue
            if waits[i]:
                waits |= rivals[i]
            else:
                gone |= rivals[i]
                settled.append(Proposal(start, end, score, tuple(box)))
        self._pending = rows[~gone]
        return settled


class Proposer:
    def __init__(self, judge: Judge, slider: Slider, suppressor: Suppressor) -> None:
        self._judge, self._slider, self._suppressor = judge, slider, suppressor

    def update(self, views: Sequence[View], time: float) -> list[Proposal]:
        """The proposals that have become final, in no order."""
        return self._settle(cut, time) if (cut := self._slider.update(views, time)) else []

    def finish(self, end: float) -> list[Proposal]:
        return self._settle(cut, math.inf) if (cut := self._slider.finish(end)) else []

    def _settle(self, cut: Candidates, now: float) -> list[Proposal]:
        if len(cut.spans):
            self._suppressor.add(cut, self._judge.scores(cut))
        return self._suppressor.settle(now)

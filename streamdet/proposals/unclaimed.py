"""Live proposals: activity that scores as an action while no known action claims it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from streamdet.boxes import overlap
from streamdet.events import Event
from streamdet.features.observer import View
from streamdet.proposals.candidates import Proposal
from streamdet.proposals.dictionary import Dictionary, Judge
from streamdet.proposals.proposer import Proposer, Slider, Suppressor

LEAST_SCORE = 0.5
BATCH_SECONDS = 1.0
CLAIMED_SHARE = 0.25  # of the shorter of a proposal and an event


class Unclaimed:
    def __init__(self, dictionary: Dictionary) -> None:
        judge = Judge(dictionary)
        self._memory = judge.lengths[-1] + BATCH_SECONDS
        self._suppressor = Suppressor(judge.lengths[-1], LEAST_SCORE, by_place=True)
        self._proposer = Proposer(judge, Slider(judge.lengths, BATCH_SECONDS), self._suppressor)
        self._ended: list[Event] = []

    def update(
        self, views: Sequence[View], time: float, changed: Sequence[Event], open: Iterable[Event]
    ) -> list[Proposal]:
        """`changed` holds this frame's events, and `open` those that have not closed."""
        found = self._sift(self._proposer.update(views, time), time, changed, open)
        if self._ended:
            oldest = min(time - self._memory, self._suppressor.earliest)
            self._ended = [event for event in self._ended if event.end >= oldest]
        return found

    def finish(self, time: float, closed: Sequence[Event]) -> list[Proposal]:
        return self._sift(self._proposer.finish(time), time, closed, ())

    def _sift(
        self, found: list[Proposal], time: float, changed: Sequence[Event], open: Iterable[Event]
    ) -> list[Proposal]:
        self._ended += [event for event in changed if event.phase == "ended"]
        if not found:
            return []
        events = self._ended + [replace(event, end=time) for event in open]
        free = [one for one in found if not any(claims(event, one) for event in events)]
        return sorted(free, key=lambda proposal: proposal.start)


def claims(event: Event, proposal: Proposal) -> bool:
    shared = min(event.end, proposal.end) - max(event.start, proposal.start)
    shorter = min(event.end - event.start, proposal.end - proposal.start)
    return shared >= CLAIMED_SHARE * shorter and overlap(event.box, proposal.box) > 0

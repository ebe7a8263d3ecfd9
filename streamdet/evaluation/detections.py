"""Matching the events of untrimmed videos to their labels, by the rules in docs/evaluation.md."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from streamdet.boxes import holds_centre
from streamdet.evaluation.streams import StreamOutcome
from streamdet.events import Event
from streamdet.training.labels import Label

SLACK = 0.5
LEAST_TIOU = 0.5

Span = tuple[float, float]


def detections(outcome: StreamOutcome) -> list[Event]:
    return sorted((e for e in outcome.events if e.phase == "ended"), key=lambda event: event.id)


def hits(outcome: StreamOutcome) -> dict[int, Label]:
    """The label that each hit found, by event id."""
    return _match(detections(outcome), outcome, _holds_midpoint)


def earliness(outcome: StreamOutcome) -> list[float]:
    """Of each hit."""
    first = {event.id: event.time for event in reversed(outcome.events)}
    spans = {id: label.span(outcome.duration) for id, label in hits(outcome).items()}
    return [max(0.0, first[id] - start) / (end - start) for id, (start, end) in spans.items()]


def mean_average_precision(outcomes: Sequence[StreamOutcome]) -> float | None:
    """Over the labelled actions, with precision interpolated as in PASCAL VOC."""
    ranked = []
    for outcome in outcomes:
        surest_first = sorted(detections(outcome), key=lambda event: -event.confidence)
        found = _match(surest_first, outcome, lambda a, b: _tiou(a, b) >= LEAST_TIOU)
        ranked += [(-event.confidence, event.id in found, event.action) for event in surest_first]
    ranked.sort()  # in a tie, misses come first
    averages = []
    counts = Counter(label.action for outcome in outcomes for label in outcome.video.labels)
    for action, count in counts.items():
        is_hit = np.array([hit for _, hit, name in ranked if name == action], bool)
        precision = is_hit.cumsum() / np.arange(1, len(is_hit) + 1)
        averages.append(np.maximum.accumulate(precision[::-1])[::-1][is_hit].sum() / count)
    return float(np.mean(averages)) if averages else None


def keyframes_inside(outcome: StreamOutcome) -> list[float]:
    """For each label, the most of a predicted chain that it holds: the θ of the paper's Table 3.

    An action gets as many predictions as it has labels: its best chains that do not overlap.
    """
    shares = []
    for action, count in Counter(label.action for label in outcome.video.labels).items():
        scores = outcome.chains.get(action, {})
        predicted: list[tuple[float, ...]] = []
        for chain in sorted(scores, key=scores.__getitem__, reverse=True):
            if len(predicted) == count:
                break
            if all(chain[0] > other[-1] or chain[-1] < other[0] for other in predicted):
                predicted.append(chain)
        for label in outcome.video.labels:
            if label.action == action:
                start, end = label.span(outcome.duration)
                inside = (np.mean([start <= t <= end for t in chain]) for chain in predicted)
                shares.append(float(max(inside, default=0)))
    return shares


def _match(
    events: Iterable[Event], outcome: StreamOutcome, agree: Callable[[Span, Span], bool]
) -> dict[int, Label]:
    unmatched, found = list(outcome.video.labels), {}
    for event in events:
        for label in unmatched:
            if (
                event.action == label.action
                and agree(label.span(outcome.duration), (event.start, event.end))
                and (label.box is None or holds_centre(label.box, event.box))
            ):
                found[event.id] = label
                unmatched.remove(label)
                break
    return found


def _holds_midpoint(label: Span, event: Span) -> bool:
    return label[0] - SLACK <= sum(event) / 2 <= label[1] + SLACK


def _tiou(a: Span, b: Span) -> float:
    return (min(a[1], b[1]) - max(a[0], b[0])) / (max(a[1], b[1]) - min(a[0], b[0]))

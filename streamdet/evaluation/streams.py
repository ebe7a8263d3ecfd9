"""Playing an untrimmed video through the recogniser, and keeping what its measures need."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamdet.boxes import Box, area, overlap
from streamdet.evaluation.clips import Sighted
from streamdet.events import Event
from streamdet.explanation.terms import Explanation
from streamdet.recogniser import Recogniser
from streamdet.training.labels import Video

LEAST_SCORE = -1.0  # of a chain that counts in the paper's Table 3


class Located(NamedTuple):
    """One action's best chain within one boxed label: a sample of the localisation ROC."""

    action: str
    is_right: bool
    score: float
    localisation: float


@dataclass(frozen=True)
class StreamOutcome:
    video: Video
    duration: float
    events: list[Event]
    times: np.ndarray
    probabilities: dict[str, np.ndarray]  # at each time, the highest among the regions
    chains: dict[str, dict[tuple[float, ...], float]]  # each action's whole ones, with scores
    located: list[Located]


def play(recogniser: Recogniser, video: Video, frames: Sighted, duration: float) -> StreamOutcome:
    """The events are those that a `Detector` gives."""
    model = recogniser.model
    boxed = [(label, label.box, label.span(duration)) for label in video.labels if label.box]
    located = {
        (label, action): Located(action, action == label.action, -np.inf, 0.0)
        for label, _, _ in boxed
        for action in model.actions
    }
    events, times, highest = [], [], []
    chains: dict[str, dict[tuple[float, ...], float]] = defaultdict(dict)
    for sightings, time in frames:
        result = recogniser.interpret(sightings, time)
        events += result.events
        times.append(time)
        chances = [[a.probability for a in region.actions.values()] for region in result.regions]
        highest.append(np.max([[0.0] * len(model.actions), *chances], axis=0))
        fresh = (
            (region.id, name, action)
            for region in result.regions
            for name, action in region.actions.items()
            if action.chain[-1:] == (time,)
        )
        for region, name, action in fresh:
            if action.score > LEAST_SCORE:
                chains[name][action.chain] = action.score
            for label, box, (start, end) in boxed:
                best = located[label, name]
                if start <= action.chain[0] and time <= end and action.score > best.score:
                    moments = recogniser.predictor.moments(region, action.chain)
                    share = localisation(Explanation(model, name, moments), box)
                    located[label, name] = best._replace(score=action.score, localisation=share)
    events += recogniser.tracker.close_all(time)
    probabilities = dict(zip(model.actions, np.array(highest, np.float32).T, strict=True))
    return StreamOutcome(
        video, duration, events, np.array(times), probabilities, chains, list(located.values())
    )


def localisation(explanation: Explanation, truth: Box) -> float:
    """The paper's score: how much of each present, contributing poselet lies in the true box."""
    shares = []
    for n, (_, (_, activations, boxes), _) in enumerate(explanation.keyframes):
        telling = boxes[(activations > 0) & (explanation.unary(n)[0] > 0)].tolist()
        shares.append(np.mean([overlap(box, truth) / area(box) for box in telling] or [0]))
    return float(np.mean(shares))

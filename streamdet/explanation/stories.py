"""Finding each event of a video, with the chain that explains it best."""

from collections.abc import Iterable
from typing import NamedTuple

from streamdet.events import Event
from streamdet.explanation.terms import Explanation
from streamdet.features.observer import View
from streamdet.recogniser import Recogniser


class Story(NamedTuple):
    event: Event | None  # None for the best guess in a video without events
    explanation: Explanation


def find_stories(recogniser: Recogniser, frames: Iterable[tuple[list[View], float]]) -> list[Story]:
    """Of the confirmed events. Without any, of the best whole chain, if one fits."""
    best: dict[int | None, tuple[float, Explanation]] = {}  # by event id; None's is of all chains
    events = []
    for views, time in frames:
        were_open = recogniser.tracker.open
        result = recogniser.update(views, time)
        events += result.events
        are_open = recogniser.tracker.open
        for region in result.regions:
            likeliest = max(region.actions, key=lambda name: region.actions[name].odds)
            offers: list[tuple[int | None, str, float]] = [
                (None, likeliest, region.actions[likeliest].odds)
            ]
            for event in filter(None, (were_open.get(region.id), are_open.get(region.id))):
                offers.append((event.id, event.action, region.actions[event.action].score))
            for key, action, worth in offers:
                chain = region.actions[action].chain
                if chain and (key not in best or worth > best[key][0]):
                    moments = recogniser.predictor.moments(region.id, chain)
                    best[key] = worth, Explanation(recogniser.model, action, moments)
    events += recogniser.tracker.close_all(time)
    ended = sorted((e for e in events if e.phase == "ended"), key=lambda event: event.id)
    if ended:
        return [Story(event, best[event.id][1]) for event in ended]
    return [Story(None, best[None][1])] if None in best else []

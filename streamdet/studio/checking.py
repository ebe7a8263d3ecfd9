"""Cross-validating what was taught, and saying in plain words how it went."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from streamdet.errors import StreamdetError
from streamdet.evaluation.detections import detections, hits
from streamdet.evaluation.protocol import cross_validate, try_model
from streamdet.evaluation.streams import StreamOutcome
from streamdet.events import Event
from streamdet.progress import Progress, silent
from streamdet.training.labels import BACKGROUND, Video
from streamdet.training.lessons import LEAST_EXAMPLES
from streamdet.training.recipe import Recipe
from streamdet.training.trainer import fit

FOLDS = 3
GOOD_SHARE, GOOD_EXAMPLES = 0.8, 5


class Tally(NamedTuple):
    taken_for: dict[str, Counter[str]]  # by true action; `none` where nothing was detected
    false_alarms: Counter[str]


def check(videos: Sequence[Video], recipe: Recipe, progress: Progress) -> dict[str, Any]:
    """Each video is played to a detector that never saw it, as a camera would play it."""
    counts = Counter(label.action for video in videos for label in video.labels)
    advice = [] if any(not video.is_clip for video in videos) else [_NO_BACKGROUND]
    if few := sorted(action for action, count in counts.items() if count <= LEAST_EXAMPLES):
        needed = f"Checking needs 3 examples of each action. Record more of {_listed(few)}."
        return {"actions": [], "advice": [needed, *advice]}

    def trial(rest: list[Video], held_out: list[Video]) -> list[Any]:
        return try_model(fit(rest, recipe), list(map(as_stream, held_out)), silent)

    logging.disable(logging.WARNING)  # training has said it all already
    try:
        outcomes = cross_validate(videos, trial, progress, FOLDS)
    except StreamdetError:
        return {"actions": [], "advice": [_TOO_FEW_VIDEOS, *advice]}
    finally:
        logging.disable(logging.NOTSET)
    return {"actions": verdicts(tally(outcomes)), "advice": [*advice, _SAME_PEOPLE]}


def tally(outcomes: Sequence[StreamOutcome]) -> Tally:
    taken_for: dict[str, Counter[str]] = defaultdict(Counter)
    false_alarms: Counter[str] = Counter()
    for outcome in outcomes:
        events, found = detections(outcome), hits(outcome)
        spans = {label: label.span(outcome.duration) for label in outcome.video.labels}
        for label, span in spans.items():
            others = [e for e in events if e.action != label.action and _meets(e, span)]
            instead = max(others, key=lambda e: e.confidence).action if others else BACKGROUND
            taken_for[label.action][label.action if label in found.values() else instead] += 1
        false_alarms.update(
            event.action
            for event in events
            if event.id not in found and not any(_meets(event, span) for span in spans.values())
        )
    return Tally(taken_for, false_alarms)


def verdicts(tallied: Tally) -> list[dict[str, Any]]:
    rows = []
    for action, taken_for in sorted(tallied.taken_for.items()):
        found, total, false = taken_for[action], taken_for.total(), tallied.false_alarms[action]
        words = [
            f"Taken for “{other}” {_times(count)}: make the two differ more, or add takes of both."
            for other, count in taken_for.most_common()
            if other not in (action, BACKGROUND)
        ]
        if missed := taken_for[BACKGROUND]:
            words.append(f"Missed {_times(missed)}: record more takes.")
        if false:
            words.append(
                f"Detected {_times(false)} when it was not done: "
                "record more of doing nothing in particular."
            )
        if not words and total < GOOD_EXAMPLES:
            words.append(
                f"Good so far, but {total} examples say little: {GOOD_EXAMPLES} are safer."
            )
        good = found >= GOOD_SHARE * total and not false
        rows.append(
            {"action": action, "found": found, "total": total, "good": good}
            | {"words": words or ["Detected every time."]}
        )
    return rows


def as_stream(video: Video) -> Video:
    """A clip would only be named, which a model of one action can never get wrong."""
    if not video.is_clip:
        return video
    return replace(video, rows=(replace(video.labels[0], start=1e-3),))


def _meets(event: Event, span: tuple[float, float]) -> bool:
    return event.start < span[1] and event.end > span[0]


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _listed(actions: Sequence[str]) -> str:
    return ", ".join(f"“{action}”" for action in actions)


_NO_BACKGROUND = (
    "There is no footage of doing nothing in particular, so false alarms were not checked "
    "and are likely. Record some."
)
_TOO_FEW_VIDEOS = (
    "The model could not be checked: with a third of the videos set aside, too few examples of "
    "some action are left. Record takes of each action, or label more recordings."
)
_SAME_PEOPLE = (
    "These figures hold for the people and the place in your examples. "
    "For anyone else, add takes of several people."
)

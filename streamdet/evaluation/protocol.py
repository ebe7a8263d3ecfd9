"""Which model is tried on which videos, and the figures that result."""

from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from streamdet.errors import StreamdetError
from streamdet.evaluation.clips import Evidence
from streamdet.evaluation.detections import Tally, detect, match
from streamdet.model import Model
from streamdet.progress import Progress, in_parallel
from streamdet.training.footage import Footage, observe_all
from streamdet.training.labels import Video
from streamdet.training.trainer import check_enough, fit

MOST_FOLDS = 10


class ClipOutcome(NamedTuple):
    action: str
    from_whole: str
    from_half: str


Outcome = ClipOutcome | Tally


def try_model(model: Model, videos: Sequence[Video], progress: Progress) -> list[Outcome]:
    pairs = list(zip(videos, observe_all(videos, progress), strict=True))
    return in_parallel(lambda pair: try_video(model, *pair), pairs, "Evaluating", progress)


def cross_validate(videos: Sequence[Video], seed: int, progress: Progress) -> list[Outcome]:
    """Leave one group out, or with more than ten groups, a tenth of them. In `videos` order."""
    check_enough(videos)
    folds = _split_by_group(videos)
    if len(folds) < 2:
        raise StreamdetError("cross-validation needs two groups or more; add one, or give --model")
    observe_all(videos, progress)  # a bad video is refused before the long work
    outcomes: dict[Video, Outcome] = {}
    for held_out in progress(folds, desc="Cross-validating", total=len(folds)):
        rest = [video for video in videos if video not in held_out]
        try:
            model = fit(rest, seed, progress)
        except StreamdetError as error:
            raise StreamdetError(f"with group {held_out[0].group} left out, {error}") from None
        outcomes.update(zip(held_out, try_model(model, held_out, progress), strict=True))
    return [outcomes[video] for video in videos]


def _split_by_group(videos: Sequence[Video]) -> list[list[Video]]:
    """Groups are dealt out in order of their actions, so that folds hold a like mix."""
    by_action = sorted(videos, key=lambda v: (not v.labels, [one.action for one in v.labels[:1]]))
    groups = list(dict.fromkeys(video.group for video in by_action))
    dealt = [set(groups[fold::MOST_FOLDS]) for fold in range(min(MOST_FOLDS, len(groups)))]
    return [[video for video in videos if video.group in fold] for fold in dealt]


def try_video(model: Model, video: Video, footage: Footage) -> Outcome:
    if not video.is_clip:
        return match(detect(model, footage), video.labels, footage.duration)
    evidence = Evidence(model, footage.replay())
    whole, half = (evidence.verdict(share * footage.duration) for share in (1.0, 0.5))
    return ClipOutcome(video.labels[0].action, whole.action, half.action)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures of `evaluate --json`. One with nothing to divide by is None."""
    figures: dict[str, Any] = {}
    if clips := [outcome for outcome in outcomes if isinstance(outcome, ClipOutcome)]:
        figures |= {
            "clips": len(clips),
            "accuracy": _ratio(sum(c.from_whole == c.action for c in clips), len(clips)),
            "accuracy_half": _ratio(sum(c.from_half == c.action for c in clips), len(clips)),
        }
    if tallies := [outcome for outcome in outcomes if isinstance(outcome, Tally)]:
        earliness = [share for tally in tallies for share in tally.earliness]
        seconds, labels, false_alarms, early, early_hits, withdrawn = (
            sum(getattr(tally, name) for tally in tallies)
            for name in ("seconds", "labels", "false_alarms", "early", "early_hits", "withdrawn")
        )
        figures |= {
            "seconds": round(seconds, 1),
            "labels": labels,
            "hits": len(earliness),
            "false_alarms": false_alarms,
            "withdrawn": withdrawn,
            "recall": _ratio(len(earliness), labels),
            "precision": _ratio(len(earliness), len(earliness) + false_alarms),
            "false_alarms_per_hour": _ratio(false_alarms, seconds / 3600),
            "median_earliness": round(median(earliness), 4) if earliness else None,
            "early_precision": _ratio(early_hits, early),
        }
    return figures


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None

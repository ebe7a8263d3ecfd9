"""From the outcomes of videos to the figures that `evaluate` prints."""

from collections.abc import Sequence
from statistics import NormalDist, median
from typing import Any

from streamdet.evaluation.clips import ClipOutcome
from streamdet.evaluation.detections import (
    detections,
    earliness,
    hits,
    keyframes_inside,
    mean_average_precision,
)
from streamdet.evaluation.proposals import METHODS
from streamdet.evaluation.streams import StreamOutcome

OVERLAPS = (0.25, 0.5, 0.75, 1.0)  # θ of the paper's Table 3

_LINES = {
    "clips": ("Trimmed clips", "{}"),
    "accuracy": ("  right from the whole clip", "{:.1%}"),
    "accuracy_half": ("  right from its first half", "{:.1%}"),
    "seconds": ("Untrimmed video", "{:.0f} s"),
    "labels": ("  labelled actions", "{}"),
    "recall": ("  recall", "{:.1%}"),
    "precision": ("  precision", "{:.1%}"),
    "false_alarms": ("  false alarms", "{}"),
    "false_alarms_per_hour": ("  false alarms an hour", "{:.1f}"),
    "withdrawn": ("  early events withdrawn", "{}"),
    "median_earliness": ("  median earliness", "{:.2f}"),
    "early_precision": ("  early precision", "{:.1%}"),
    "map": ("  mAP at tIoU 0.5", "{:.1%}"),
}

Outcome = ClipOutcome | StreamOutcome
Figures = dict[str, Any]


def summarise(outcomes: Sequence[Outcome]) -> Figures:
    """The figures of `evaluate --json`. One with nothing to divide by is None."""
    figures: Figures = {}
    if clips := [outcome for outcome in outcomes if isinstance(outcome, ClipOutcome)]:
        figures["clips"] = len(clips)
        figures |= _share("accuracy", named_rightly(clips, 1.0), len(clips))
        figures |= _share("accuracy_half", named_rightly(clips, 0.5), len(clips))
    if streams := [outcome for outcome in outcomes if isinstance(outcome, StreamOutcome)]:
        figures |= _of_streams(streams)
    return figures


def as_lines(figures: Figures) -> list[tuple[str, str]]:
    """Each figure that there is, as its name and its value in words."""
    lines = []
    for key, (name, form) in _LINES.items():
        if figures.get(key) is not None:
            bounds = figures.get(f"{key}_interval")
            within = " [{:.0%} to {:.0%}]".format(*bounds) if bounds else ""
            lines.append((name, form.format(figures[key]) + within))
    if (whole := figures.get("keyframe_detection", {}).get("1")) is not None:
        lines.append(("  labels that hold a whole predicted chain", f"{whole:.1%}"))
    if proposals := figures.get("proposals"):
        lines.append(("Proposals, two for each label", "recall at tIoU 0.5, and average recall"))
        for method, each in proposals.items():
            recalls = f"{each['recall']:.1%}, {each['average_recall']:.1%}"
            lines.append((f"  {METHODS[method]}", recalls))
    return lines


def named_rightly(clips: Sequence[ClipOutcome], share: float) -> int:
    return sum(clip.named[share] == clip.action for clip in clips)


def interval(part: int, whole: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    z = NormalDist().inv_cdf(0.975)
    centre, reach = part + z**2 / 2, z * (part * (whole - part) / whole + z**2 / 4) ** 0.5
    return abs(round((centre - reach) / (whole + z**2), 4)), round(
        (centre + reach) / (whole + z**2), 4
    )


def _of_streams(streams: Sequence[StreamOutcome]) -> Figures:
    seconds = sum(stream.duration for stream in streams)
    labels = sum(len(stream.video.labels) for stream in streams)
    detected = sum(len(detections(stream)) for stream in streams)
    found = [share for stream in streams for share in earliness(stream)]
    withdrawn = sum(event.phase == "withdrawn" for stream in streams for event in stream.events)
    early = [
        event.id in right
        for stream, right in zip(streams, map(hits, streams), strict=True)
        for event in stream.events
        if event.phase == "early"
    ]
    inside = [share for stream in streams for share in keyframes_inside(stream)]
    average_precision = mean_average_precision(streams)
    return {
        "seconds": round(seconds, 1),
        "labels": labels,
        "hits": len(found),
        "false_alarms": detected - len(found),
        "withdrawn": withdrawn,
        **_share("recall", len(found), labels),
        **_share("precision", len(found), detected),
        "false_alarms_per_hour": _ratio(detected - len(found), seconds / 3600),
        "withdrawn_per_hour": _ratio(withdrawn, seconds / 3600),
        "median_earliness": round(median(found), 4) if found else None,
        "early_precision": _ratio(sum(early), len(early)),
        "map": None if average_precision is None else round(average_precision, 4),
        "keyframe_detection": {
            f"{least:g}": _ratio(sum(share >= least for share in inside), labels)
            for least in OVERLAPS
        },
    }


def _share(name: str, part: int, whole: int) -> Figures:
    return {name: _ratio(part, whole), f"{name}_interval": interval(part, whole) if whole else None}


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None

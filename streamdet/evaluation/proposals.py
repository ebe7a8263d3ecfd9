"""How many labelled actions the best proposals find, beside three baselines."""

import math
import os
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamdet.progress import Progress, in_parallel
from streamdet.proposals.candidates import Candidates, tiou
from streamdet.proposals.dictionary import LEARNERS, Dictionary, Judge
from streamdet.proposals.proposer import Slider, Suppressor
from streamdet.training.footage import Footage, observe_all
from streamdet.training.labels import Video

METHODS = {
    "induced": "class-induced dictionary",
    "independent": "class-independent dictionary",
    "motion": "baseline: motion energy",
    "random": "baseline: random order",
    "tiling": "baseline: even tiling",
}
USUAL_COUNT, USUAL_TIOU = 2.0, 0.5
COUNTS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)  # proposals for each labelled action
TIOUS = tuple(twentieths / 20 for twentieths in range(2, 20))

_GOLDEN = (5**0.5 - 1) / 2


class Proposed(NamedTuple):
    video: Video
    duration: float
    by_method: dict[str, np.ndarray]  # rows of start, end and score


def try_dictionary(
    dictionary: Dictionary, videos: Sequence[Video], progress: Progress
) -> list[Proposed]:
    """The learners' proposals are those that `propose` gives."""
    judges, lengths = [Judge(dictionary, name) for name in LEARNERS], dictionary.lengths.tolist()

    def try_video(pair: tuple[Video, Footage]) -> Proposed:
        video, footage = pair
        rng = np.random.default_rng(zlib.crc32(os.fsencode(video.path.name)))
        slider = Slider(lengths)
        suppressors = {name: Suppressor(lengths[-1]) for name in (*LEARNERS, "motion", "random")}
        found: dict[str, list[tuple[float, ...]]] = {name: [] for name in suppressors}

        def rank(cut: Candidates | None, now: float) -> None:
            if cut:
                learned = (judge.scores(cut) for judge in judges)
                scores = *learned, cut.motion, rng.random(len(cut.spans))
                for (name, suppressor), each in zip(suppressors.items(), scores, strict=True):
                    suppressor.add(cut, each)
                    found[name] += [(p.start, p.end, p.score) for p in suppressor.settle(now)]

        for views, time in footage.replay():
            rank(slider.update(views, time), time)
        rank(slider.finish(footage.duration), math.inf)
        by_method = {name: np.reshape(rows, (-1, 3)) for name, rows in found.items()}
        by_method["tiling"] = _tiles(float(np.median(lengths)), footage.duration, rng.random())
        return Proposed(video, footage.duration, by_method)

    pairs = list(zip(videos, observe_all(videos, progress), strict=True))
    return in_parallel(try_video, pairs, "Proposing", progress)


def _tiles(length: float, duration: float, phase: float) -> np.ndarray:
    """Laid end to end, with scores that spread any number of the best evenly over the video."""
    starts = np.arange(0, max(duration - length / 2, length / 2), length)
    scores = (phase + _GOLDEN * np.arange(len(starts))) % 1
    return np.column_stack([starts, np.minimum(starts + length, duration), scores])


def recall_figures(proposed: Sequence[Proposed], action: str | None = None) -> dict[str, Any]:
    """For each method, with all the videos in one ranking; of one action's labels, if named."""
    counted = np.array([action in (None, one.action) for p in proposed for one in p.video.labels])
    figures = {}
    for method in METHODS if counted.any() else ():
        best = {count: _best_overlaps(proposed, method, count)[counted] for count in COUNTS}
        by_tiou = {least: _recall(best[USUAL_COUNT], least) for least in TIOUS}
        figures[method] = {
            "recall": by_tiou[USUAL_TIOU],
            "average_recall": _recall(best[USUAL_COUNT], *(t for t in TIOUS if t >= USUAL_TIOU)),
            "recall_by_count": {f"{n:g}": _recall(each, USUAL_TIOU) for n, each in best.items()},
            "recall_by_tiou": {f"{least:g}": recall for least, recall in by_tiou.items()},
        }
    return figures


def _best_overlaps(proposed: Sequence[Proposed], method: str, count: float) -> np.ndarray:
    """For each label, its highest tIoU with a proposal that is kept."""
    rows = [one.by_method[method] for one in proposed]
    ranks = np.concatenate([-each[:, 2] for each in rows]).argsort(kind="stable").argsort()
    is_kept = ranks < math.ceil(count * sum(len(one.video.labels) for one in proposed))
    by_video = np.split(is_kept, np.cumsum([len(each) for each in rows])[:-1])
    overlaps = []
    for one, each, kept in zip(proposed, rows, by_video, strict=True):
        labelled = np.array([label.span(one.duration) for label in one.video.labels])
        overlaps.append(tiou(labelled, each[kept, :2]).max(1, initial=0))
    return np.concatenate(overlaps)


def _recall(overlaps: np.ndarray, *least: float) -> float:
    return round(float((overlaps[:, None] >= np.array(least) - 1e-9).mean()), 4)

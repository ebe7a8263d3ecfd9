"""Print the accuracy figures of docs/proposals.md.

    python tools/measure_proposals.py DATA_FOLDER [mixed|falls|clips|unknown|unlabelled]...

Every figure is from videos whose group the dictionary never saw. Recall is at tIoU 0.5, with two
proposals for each labelled action and all videos in one ranking; average recall follows it.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
from build_models import as_background, read
from threadpoolctl import threadpool_limits

from streamdet.cli.options import progress_bar
from streamdet.evaluation.proposals import USUAL_TIOU, Proposed, recall_figures, try_dictionary
from streamdet.proposals.candidates import tiou
from streamdet.proposals.unclaimed import LEAST_SCORE
from streamdet.training.dictionary import learn_dictionary
from streamdet.training.labels import BACKGROUND, Video, read_data
from streamdet.training.lessons import Lessons, prepare
from streamdet.training.recipe import Recipe

Trials = Iterator[tuple[Lessons, Sequence[Video], int, str | None]]  # with folds, and the action


def mixed(data: Path) -> Trials:
    yield *_mixture(data), 3, None


def falls(data: Path) -> Trials:
    yield _lessons(videos := read(data, "falls")), videos, 5, None


def clips(data: Path) -> Trials:
    """Taught by trimmed clips alone, with no other scene as background."""
    set1 = read_data([data / "ut-set1/labels-with-idle.csv"])
    yield _lessons(set1), _mixture(data)[1], 3, None


def unknown(data: Path) -> Trials:
    """Training sees nothing of one action."""
    lessons, videos = _mixture(data)
    for action in lessons.actions:
        yield _only(lessons, [e.action != action for e in lessons.examples]), videos, 3, action


def unlabelled(data: Path) -> Trials:
    """Harder: the action is in the training videos with no label, and so is background."""
    lessons, videos = _mixture(data)
    for number, action in enumerate(lessons.actions):
        examples = [
            replace(
                example,
                action=BACKGROUND if example.action == action else example.action,
                video=_without(action, example.video),
            )
            for example in lessons.examples
        ]
        labels = np.where(lessons.labels == number, -1, lessons.labels)
        yield lessons._replace(examples=examples, labels=labels), videos, 3, action


@cache
def _mixture(data: Path) -> tuple[Lessons, list[Video]]:
    daily = [video for video in read(data, "falls") if not video.labels]
    others = as_background(read(data, "gait") + read(data, "background"))
    return _lessons(videos := read(data, "ut-streams") + others + daily), videos


def _lessons(videos: Sequence[Video]) -> Lessons:
    """Cut once for all folds, which is sound since nothing is learned in cutting."""
    return prepare(videos, Recipe.keyframes, progress_bar)


def _only(lessons: Lessons, kept: list[bool]) -> Lessons:
    actions, examples, labels, folds = lessons
    return Lessons(actions, list(compress(examples, kept)), labels[kept], folds[kept])


def _without(action: str, video: Video) -> Video:
    return replace(video, rows=tuple(row for row in video.rows if row.action != action))


def in_folds(lessons: Lessons, videos: Sequence[Video], folds: int, seed: int) -> list[Proposed]:
    groups, proposed = list(dict.fromkeys(video.group for video in videos)), []
    for held_out in (set(groups[fold::folds]) for fold in range(folds)):
        rest = _only(lessons, [e.video.group not in held_out for e in lessons.examples])
        unseen = [video for video in videos if video.group in held_out]
        proposed += try_dictionary(learn_dictionary(rest, seed, progress_bar), unseen, progress_bar)
    return proposed


def _live(proposed: Sequence[Proposed], action: str | None) -> dict[str, Any]:
    """What scores as an action: the share of labels, and segments in videos without any."""
    found, alarms, seconds = [], 0, 0.0
    for video, duration, by_method in proposed:
        spans = by_method["induced"][by_method["induced"][:, 2] >= LEAST_SCORE, :2]
        labels = [one.span(duration) for one in video.labels if action in (None, one.action)]
        found += list(tiou(np.array(labels), spans).max(1, initial=0) >= USUAL_TIOU)
        if not video.labels:
            alarms, seconds = alarms + len(spans), seconds + duration
    return {
        "recall": round(float(np.mean(found)), 3),
        "others_an_hour": round(3600 * alarms / seconds),
    }


PARTS: dict[str, Callable[[Path], Trials]] = {
    part.__name__: part for part in (mixed, falls, clips, unknown, unlabelled)
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=0)
def main(data: Path, parts: tuple[str, ...], seed: int) -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for part in parts or PARTS:
        for lessons, videos, folds, action in PARTS[part](data):
            proposed = in_folds(lessons, videos, folds, seed)
            recalls = {
                method: (figures["recall"], figures["average_recall"])
                for method, figures in recall_figures(proposed, action).items()
            }
            line = {"part": part, "action": action, **recalls, "live": _live(proposed, action)}
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()

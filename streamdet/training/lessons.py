"""From labelled videos to the examples that training uses, each with its class and inner fold."""

import logging
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.keyframes.chains import LEAST_GAP
from streamdet.keyframes.learning import fits_a_chain
from streamdet.progress import Progress
from streamdet.training.bustle import bustle
from streamdet.training.examples import Example, cut_examples
from streamdet.training.footage import cache_folder, observe_takes
from streamdet.training.labels import BACKGROUND, Video
from streamdet.training.variations import AS_FILMED, Variation, carried, decoys, vary

LEAST_EXAMPLES = 2
MOST_ACTIONS = 32
FOLDS = 5

log = logging.getLogger(__name__)


class Lessons(NamedTuple):
    actions: tuple[str, ...]
    examples: list[Example]
    labels: np.ndarray  # into `actions`; -1 for background
    folds: np.ndarray


def check_enough(videos: Sequence[Video]) -> None:
    """Refuse what can be refused before any video is read."""
    counts = Counter(label.action for video in videos for label in video.labels)
    if not 1 <= len(counts) <= MOST_ACTIONS:
        raise StreamdetError(f"the data has {len(counts)} actions; give 1 to {MOST_ACTIONS}")
    action, count = counts.most_common()[-1]
    if count < LEAST_EXAMPLES:
        raise StreamdetError(
            f"too few examples: {action!r} has {count}; give at least {LEAST_EXAMPLES}, better 5"
        )


def prepare(videos: Sequence[Video], keyframes: int, progress: Progress) -> Lessons:
    check_enough(videos)
    actions = tuple(sorted({label.action for video in videos for label in video.labels}))
    drawn = [(video, Variation(is_decoy=True)) for video in bustle(cache_folder())]
    takes = vary(videos) + decoys(videos) + carried(videos) + drawn
    examples = [
        example
        for take, footage in zip(takes, observe_takes(takes, progress), strict=True)
        for example in cut_examples(*take, footage)
        if fits_a_chain(example.times, keyframes)
    ]
    counts = Counter(example.action for example in examples if example.variation == AS_FILMED)
    motion = f"{(keyframes + 0.5) * LEAST_GAP:.1f} s of motion"
    for action in actions:
        if counts[action] < LEAST_EXAMPLES:
            raise StreamdetError(
                f"too few examples: {action!r} has {counts[action]} with {motion}; "
                f"give at least {LEAST_EXAMPLES}, better 5"
            )
    if still := sum(len(video.labels) for video in videos) - sum(counts[a] for a in actions):
        log.warning("passing over %d labelled examples with under %s", still, motion)
    labels = np.array([-1 if e.action == BACKGROUND else actions.index(e.action) for e in examples])
    return Lessons(actions, examples, labels, _assign_folds(examples, labels))


def _assign_folds(examples: Sequence[Example], labels: np.ndarray) -> np.ndarray:
    """By group; where that puts all of an action in one fold, by video, and last by label."""
    by_action = np.argsort(-labels, kind="stable")
    keys: Sequence[Hashable]
    for keys in (
        [e.video.group for e in examples],
        [e.video.path for e in examples],
        [(e.video.path, e.action, e.span) for e in examples],
    ):
        dealt = dict(zip(dict.fromkeys(keys[i] for i in by_action), cycle(range(FOLDS))))
        folds = np.array([dealt[key] for key in keys])
        if all(len(set(folds[labels == action])) > 1 for action in range(labels.max() + 1)):
            break
    return folds

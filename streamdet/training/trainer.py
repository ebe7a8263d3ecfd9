"""The stages of training in order: examples, poselets, chains, the multi-class layer."""

import logging
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import cycle

import numpy as np
from threadpoolctl import threadpool_limits

from streamdet.errors import StreamdetError
from streamdet.keyframes.chains import stack
from streamdet.keyframes.learning import ChainLearner, Learned, Track, fits_a_chain, learn_basis
from streamdet.model import Model
from streamdet.poselets.discovery import Discovered, Sample, discover
from streamdet.poselets.scorer import Poselets, saturate
from streamdet.progress import Progress, in_parallel, silent
from streamdet.training.calibration import calibrate
from streamdet.training.examples import Example, cut_examples
from streamdet.training.footage import observe_takes
from streamdet.training.labels import BACKGROUND, Video, read_data
from streamdet.training.variations import AS_FILMED, vary

LEAST_EXAMPLES = 2
MOST_ACTIONS = 32
FOLDS = 5
SAMPLED_EXAMPLES, SAMPLED_BACKGROUND, SAMPLED_FRAMES = 24, 60, 14  # what discovery looks at
PRESENT_ABOVE = 0.5  # deviations over a poselet's mean activation

log = logging.getLogger(__name__)


def train(*data: str | os.PathLike[str], seed: int = 0, progress: Progress = silent) -> Model:
    """Learn the actions in folders of clips and in labels CSV files."""
    return fit(read_data(data), seed, progress)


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


def fit(videos: Sequence[Video], seed: int, progress: Progress = silent) -> Model:
    check_enough(videos)
    actions = sorted({label.action for video in videos for label in video.labels})
    examples = _usable_examples(videos, actions, progress)
    labels = np.array([-1 if e.action == BACKGROUND else actions.index(e.action) for e in examples])
    folds = _assign_folds(examples, labels)
    rng = np.random.default_rng(seed)
    with threadpool_limits(1):  # our own threads fill the cores
        samples = _samples(examples, labels, folds, rng)
        discovered = discover(samples, folds.max() + 1, rng, progress)
        poselets, tracks = _activate(discovered, examples, labels, folds, progress)
        basis = learn_basis(tracks)
        streams = rng.spawn(len(actions))

        def learn(action: int) -> Learned:
            return ChainLearner(tracks, action, basis).learn(folds.max() + 1, streams[action])

        learned = in_parallel(learn, range(len(actions)), "Learning keyframes", progress)
        layer = calibrate(tracks, learned)
    return Model(tuple(actions), poselets, stack([one.chain for one in learned]), layer)


def _usable_examples(
    videos: Sequence[Video], actions: Sequence[str], progress: Progress
) -> list[Example]:
    takes = vary(videos)
    examples: list[Example] = []
    counts: Counter[str] = Counter()
    for (video, variation), footage in zip(takes, observe_takes(takes, progress), strict=True):
        usable = [
            example for example in cut_examples(video, footage) if fits_a_chain(example.times)
        ]
        examples += usable
        if variation == AS_FILMED:
            counts.update(example.action for example in usable)
    for action in actions:
        if counts[action] < LEAST_EXAMPLES:
            raise StreamdetError(
                f"too few examples: {action!r} has {counts[action]} with half a second of "
                f"motion; give at least {LEAST_EXAMPLES}, better 5"
            )
    if len(counts) < 2:
        raise StreamdetError(
            f"nothing to tell {actions[0]!r} from; add another action, or clips of other "
            f"movement as {BACKGROUND!r}"
        )
    if still := sum(len(video.labels) for video in videos) - sum(counts[a] for a in actions):
        log.warning("passing over %d labelled examples with under half a second of motion", still)
    return examples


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


def _samples(
    examples: Sequence[Example], labels: np.ndarray, folds: np.ndarray, rng: np.random.Generator
) -> list[Sample]:
    samples = []
    for label in np.unique(labels):
        most = SAMPLED_EXAMPLES if label >= 0 else SAMPLED_BACKGROUND
        for i in rng.permutation(np.flatnonzero(labels == label))[:most]:
            spread = np.linspace(0, len(examples[i].indices), SAMPLED_FRAMES + 2)[1:-1]
            frames = list(examples[i].cells(np.unique(spread.astype(int))))
            samples.append(Sample(label, folds[i], frames))
    return samples


def _activate(
    discovered: Discovered,
    examples: Sequence[Example],
    labels: np.ndarray,
    folds: np.ndarray,
    progress: Progress,
) -> tuple[Poselets, list[Track]]:
    """Score every example out of fold, and bring all poselets to one scale."""

    def activations(i: int) -> np.ndarray:
        poselets = discovered.without_fold[folds[i]]
        return np.array([poselets.match(cells)[0] for cells in examples[i].cells()])

    raw = in_parallel(activations, range(len(examples)), "Scoring poselets", progress)
    acting = np.concatenate([raw[i] for i in np.flatnonzero(labels >= 0)])
    unit = acting.std(0) + np.float32(1e-3)
    zero = acting.mean(0) + PRESENT_ABOVE * unit
    tracks = [
        Track(labels[i], folds[i], e.times, saturate((raw[i] - zero) / unit), e.motion, e.span)
        for i, e in enumerate(examples)
    ]
    return discovered.poselets.rescaled(zero, unit), tracks

"""Finding weak boxes for poselets from action labels alone.

Patches where edges move seed whitened templates. A seed is promising if it tells its action from
the rest in folds that it did not come from, and its best matches are then its boxes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamdet.features.cells import PATCH_CELLS
from streamdet.features.histograms import BINS
from streamdet.poselets.matcher import boxes_of, windows
from streamdet.poselets.samples import Sample, Sketch, WeakBox, find_peaks, highest
from streamdet.poselets.selection import merit, select
from streamdet.poselets.templates import Templates, as_grid
from streamdet.poselets.whitening import Whitening
from streamdet.progress import Progress, in_parallel

SEEDS, PROMISING = 80, 40  # for each action
MEMBER_SHARE = 0.8  # of an action's examples, whose best matches make up a poselet
HANDED_GAIN = 1.5  # how much better one-way poselets must do for an action to be given them

_CENTRED = np.hanning(PATCH_CELLS + 2)[1:-1]


def discover(
    samples: Sequence[Sample],
    whitening: Whitening[Templates],
    rng: np.random.Generator,
    progress: Progress,
) -> list[Sketch]:
    """For each action in turn, the most promising first. They have no names yet."""
    patches, actions, origins = _seeds(samples, whitening.kind, rng)
    directions = whitening.apply(patches)
    own = np.array([sample.action for sample in samples])[:, None] == actions
    unseen = np.array([sample.fold for sample in samples])[:, None] != origins
    seeds = whitening.poselets(directions, np.ones(len(actions), bool))

    def both_facings(sample: Sample) -> np.ndarray:
        return np.max([seeds.search(cells)[0] for cells in sample.frames], axis=0)

    peaks = np.array(in_parallel(both_facings, samples, "Finding poselets", progress))
    either, handed = (merit(scores, own, unseen) for scores in (peaks.max(2), peaks[..., 0]))
    seeds = replace(seeds, either_way=_count_in_a_mirror(either, handed, actions))
    promising = select(np.where(seeds.either_way, either, handed), directions, actions, PROMISING)
    return [
        sketch
        for action in np.unique(actions).tolist()
        for sketch in _sketches(
            seeds.only(promising[actions[promising] == action]),
            [sample for sample in samples if sample.action == action],
        )
    ]


def _seeds(
    samples: Sequence[Sample], kind: Templates, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Patches drawn where edges and flow meet, with the action and the fold of each."""
    labels = [sample.action for sample in samples]
    seeds, sources = [], []
    for sample in samples:
        if sample.action >= 0:
            count, each = -(-SEEDS // labels.count(sample.action)), 1000 // len(sample.frames)
            patches = np.concatenate(
                [kind.describe(c, rng.choice(windows(c.levels), each)) for c in sample.frames]
            )
            grids = as_grid(patches)
            moving_edges = grids[..., :BINS].sum(-1) * grids[..., BINS:].sum(-1)
            appeal = (moving_edges @ _CENTRED @ _CENTRED) ** 2 + 1e-9
            seeds.append(patches[rng.choice(len(patches), count, False, appeal / appeal.sum())])
            sources += [(sample.action, sample.fold)] * count
    actions, folds = np.array(sources).T
    return np.concatenate(seeds), actions, folds


def _count_in_a_mirror(either: np.ndarray, handed: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """An action does, unless that confuses it with other examples."""
    either_way = np.ones(len(actions), bool)
    for action in np.unique(actions):
        best_either, best_handed = (
            np.sort(merits[actions == action])[-SEEDS // 4 :].mean() for merits in (either, handed)
        )
        either_way[actions == action] = best_handed < HANDED_GAIN * max(best_either, 1)
    return either_way


def _sketches(seeds: Templates, samples: Sequence[Sample]) -> list[Sketch]:
    """From one action's seeds and samples."""
    peaks = [find_peaks(seeds, sample) for sample in samples]
    scores = np.array([found.scores for found in peaks])
    members = highest(scores, np.ones(scores.shape, bool), MEMBER_SHARE)

    def weak_box(i: int, seed: int) -> WeakBox:
        cells = samples[i].frames[peaks[i].frames[seed]]
        return WeakBox(cells, boxes_of(cells.levels, peaks[i].places[[seed]])[0], samples[i].fold)

    return [
        Sketch(
            "",
            [weak_box(i, seed) for i in np.argsort(-scores[:, seed]) if members[i, seed]],
            frozenset([samples[0].action]),
            bool(seeds.either_way[seed]),
        )
        for seed in range(len(seeds))
    ]

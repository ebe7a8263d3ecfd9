"""Finding poselets from action labels alone.

Patches where edges move seed whitened templates. The promising ones are re-estimated from their
best matches, and kept if they tell their action from the rest in folds they were not made from.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import BINS, CHANNELS
from streamdet.poselets.scorer import Poselets, patches_at
from streamdet.poselets.whitening import Whitening, learn_whitening, random_patches, unit_length
from streamdet.progress import Progress, in_parallel

SEEDS, PROMISING, KEPT = 120, 64, 32  # for each action
MEMBER_SHARE = 0.5  # of an action's examples, whose best matches make up a poselet
RIVAL_SHARE = 0.2  # of the other examples, whose best matches it is pushed away from
RIVAL_WEIGHT = 0.5
MOST_ALIKE = 0.6  # cosine above which a poselet is a copy
HANDED_GAIN = 1.5  # how much better one-way poselets must do for an action to be given them

_CENTRED = np.hanning(PATCH_CELLS + 2)[1:-1]


class Sample(NamedTuple):
    """Some frames of one example."""

    action: int  # negative for background
    fold: int
    frames: list[Cells]


class Discovered(NamedTuple):
    poselets: Poselets
    # A poselet scores the clips it was made from too highly, so later stages learn from these.
    without_fold: list[Poselets]


def discover(
    samples: Sequence[Sample], folds: int, rng: np.random.Generator, progress: Progress
) -> Discovered:
    whitening = learn_whitening([cells for sample in samples for cells in sample.frames], rng)
    labels = np.array([sample.action for sample in samples])[:, None]
    patches, actions, origins = _seeds(samples, rng)
    directions = whitening.apply(patches)
    unseen = np.array([sample.fold for sample in samples])[:, None] != origins
    seeds = whitening.poselets(directions, np.ones(len(actions), bool))
    seeds, scores = _settle_facing(seeds, actions, samples, labels == actions, unseen, progress)

    promising = _select(_merit(scores, labels == actions, unseen), directions, actions, PROMISING)
    seeds, actions, scores = seeds.only(promising), actions[promising], scores[:, promising]
    own = labels == actions
    members, rivals = _top(scores, own, MEMBER_SHARE), _top(scores, ~own, RIVAL_SHARE)
    *held_out, directions = _reestimate(seeds, samples, members, rivals, whitening, folds)
    by_fold = [whitening.poselets(found, seeds.either_way) for found in held_out]
    scores = np.array(
        in_parallel(lambda s: _peaks(by_fold[s.fold], s), samples, "Choosing poselets", progress)
    )

    kept = _select(_merit(scores, own, own), directions, actions, KEPT)
    poselets = whitening.poselets(directions, seeds.either_way)
    return Discovered(poselets.only(kept), [found.only(kept) for found in by_fold])


def _seeds(
    samples: Sequence[Sample], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Patches drawn where edges and flow meet, with the action and the fold of each."""
    labels = [sample.action for sample in samples]
    seeds, sources = [], []
    for sample in samples:
        if sample.action >= 0:
            count = -(-SEEDS // labels.count(sample.action))
            patches = random_patches(sample.frames, 1000, rng)
            cells = patches[:, 0].reshape(-1, PATCH_CELLS, PATCH_CELLS // 2, CHANNELS)
            moving_edges = cells[..., :BINS].sum(-1) * cells[..., BINS:].sum(-1)
            appeal = (moving_edges @ _CENTRED[: PATCH_CELLS // 2] @ _CENTRED) ** 2 + 1e-9
            seeds.append(patches[rng.choice(len(patches), count, False, appeal / appeal.sum())])
            sources += [(sample.action, sample.fold)] * count
    actions, folds = np.array(sources).T
    return np.concatenate(seeds), actions, folds


def _settle_facing(
    seeds: Poselets,
    actions: np.ndarray,
    samples: Sequence[Sample],
    own: np.ndarray,
    unseen: np.ndarray,
    progress: Progress,
) -> tuple[Poselets, np.ndarray]:
    """An action counts in a mirror too, unless that confuses it with other examples."""
    one_way = replace(seeds, either_way=~seeds.either_way)
    peaks = in_parallel(
        lambda s: (_peaks(seeds, s), _peaks(one_way, s)), samples, "Finding poselets", progress
    )
    either, handed = (np.array(scores) for scores in zip(*peaks, strict=True))
    merits = np.array([_merit(scores, own, unseen) for scores in (either, handed)])
    either_way = seeds.either_way.copy()
    for action in np.unique(actions):
        best_either, best_handed = np.sort(merits[:, actions == action])[:, -SEEDS // 4 :].mean(1)
        either_way[actions == action] = best_handed < HANDED_GAIN * max(best_either, 1)
    return replace(seeds, either_way=either_way), np.where(either_way, either, handed)


def _reestimate(
    seeds: Poselets,
    samples: Sequence[Sample],
    members: np.ndarray,
    rivals: np.ndarray,
    whitening: Whitening,
    folds: int,
) -> np.ndarray:
    """Whitened directions made without each fold in turn, and last, with all of them."""
    used = np.arange(folds + 1)[:, None] != [sample.fold for sample in samples]

    def shares(chosen: np.ndarray) -> np.ndarray:
        counted = used[:, :, None] & chosen
        return counted / np.maximum(counted.sum(1, keepdims=True), 1)

    weights = (shares(members) - RIVAL_WEIGHT * shares(rivals)).astype(np.float32)
    directions = np.zeros((folds + 1, *seeds.templates.shape), np.float32)
    for i, sample in enumerate(samples):
        if (chosen := np.flatnonzero(members[i] | rivals[i])).size:
            patches = whitening.apply(_best_patches(seeds.only(chosen), sample))
            directions[:, chosen] += weights[:, i, chosen, None, None] * patches
    return directions


def _peaks(poselets: Poselets, sample: Sample) -> np.ndarray:
    return np.max([poselets.match(cells)[0] for cells in sample.frames], axis=0)


def _best_patches(poselets: Poselets, sample: Sample) -> np.ndarray:
    """Each poselet's best match in the sample, turned to face the way that the poselet does."""
    scores, places = zip(*(poselets.match(cells) for cells in sample.frames), strict=True)
    best_frame = np.argmax(scores, axis=0)
    patches = np.empty_like(poselets.templates)
    for frame in np.unique(best_frame):
        found = best_frame == frame
        patches[found] = patches_at(sample.frames[frame], places[frame][found])
    mirrored = (patches[:, 1] * poselets.templates[:, 1]).sum(1) < 0
    patches[mirrored & poselets.either_way, 1] *= -1
    return patches


def _top(scores: np.ndarray, among: np.ndarray, share: float) -> np.ndarray:
    """In each column, the highest share of the rows that `among` allows, and three at least."""
    ranks = np.argsort(np.argsort(np.where(among, -scores, np.inf), axis=0), axis=0)
    return among & (ranks < np.maximum(share * among.sum(0), 3))


def _merit(scores: np.ndarray, own: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """How far each poselet's own counted examples stand above the rest, in deviations."""
    inside, outside = np.ma.array(scores, mask=~(own & counted)), np.ma.array(scores, mask=own)
    spread = np.sqrt(inside.var(0) + outside.var(0) + 1e-3)
    return ((inside.mean(0) - outside.mean(0)) / spread).filled(0)


def _select(
    merit: np.ndarray, directions: np.ndarray, actions: np.ndarray, count: int
) -> np.ndarray:
    """The best of each action, passing over copies while others remain."""
    unit = unit_length(directions)
    likeness = unit[:, 0] @ unit[:, 0].T + np.abs(unit[:, 1] @ unit[:, 1].T)
    kept = []
    for action in np.unique(actions):
        worth = np.where(actions == action, merit, -np.inf)
        for _ in range(count):
            kept.append(best := worth.argmax())
            worth[likeness[best] > MOST_ALIKE] -= np.ptp(merit)
            worth[best] = -np.inf
    return np.array(kept)

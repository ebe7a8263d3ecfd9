"""Learning one action's chain by latent SVM (the paper's section 5), with a loss on each prefix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.svm import LinearSVC

from streamdet.keyframes.chains import LEAST_GAP, Chains, encode, presence_and_absence
from streamdet.keyframes.dp import scan

KEYFRAMES = 4
RANK = 8
PENALTY = 0.0005  # C of Eq 5
OWN_WEIGHT = 3.0  # of the action's few examples against the many others
PAIRWISE_SCALE = 0.3  # small pairwise features make their weights dear
BIAS_FEATURE = 10.0  # large, so that biases are hardly regularised
RESTARTS = 3
ROUNDS = 4
MINED = 60  # the most examples that add hard negatives in one round
TRAINING_TAU = 1.0
TAU_SLACK = 1.25


class Track(NamedTuple):
    """One example as its poselet activations."""

    action: int  # negative for background
    fold: int
    times: np.ndarray
    activations: np.ndarray
    motion: np.ndarray
    span: tuple[float, float]


class Learned(NamedTuple):
    chain: Chains
    without_fold: list[Chains]
    keyframes: dict[int, np.ndarray]  # their times, for each of the action's tracks


class _Placement(NamedTuple):
    """The frames of a chain, or of a prefix, in one track."""

    track: int
    frames: tuple[int, ...]


class _Attempt(NamedTuple):
    objective: float
    positives: list[_Placement]
    negatives: list[_Placement]


def fits_a_chain(times: np.ndarray) -> bool:
    """Whether these frames have room for all keyframes."""
    reached = np.ones(len(times), bool)
    for _ in range(KEYFRAMES - 1):
        ends = np.concatenate([[-np.inf], times[reached]])
        latest = ends[np.searchsorted(ends, times - LEAST_GAP, side="right") - 1]
        reached = times - latest <= TRAINING_TAU
    return bool(reached.any())


def learn_basis(tracks: Sequence[Track]) -> np.ndarray:
    """The main directions of φ̂ during actions, scaled to a common size."""
    frames = np.concatenate([presence_and_absence(t.activations) for t in tracks if t.action >= 0])
    power, axes = np.linalg.eigh(frames.T @ frames / len(frames))
    return np.ascontiguousarray(axes[:, -RANK:] / np.sqrt(power[-RANK:] + 1e-3), np.float32)


class ChainLearner:
    def __init__(self, tracks: Sequence[Track], action: int, basis: np.ndarray) -> None:
        self._tracks = tracks
        self._basis = basis
        self._own = [i for i, track in enumerate(tracks) if track.action == action]
        self._others = [i for i, track in enumerate(tracks) if track.action != action]

    def learn(self, folds: int, rng: np.random.Generator) -> Learned:
        best = min((self._attempt(rng) for _ in range(RESTARTS)), key=lambda a: a.objective)
        times = {p.track: self._tracks[p.track].times[list(p.frames)] for p in best.positives}
        widest = max(np.diff(t).max(initial=3 * LEAST_GAP) for t in times.values())

        def refit(without: int | None) -> Chains:
            positives, negatives = (
                [p for p in side if self._tracks[p.track].fold != without] or side
                for side in (best.positives, best.negatives)
            )
            return replace(self._fit(positives, negatives), tau=np.array([TAU_SLACK * widest]))

        return Learned(refit(None), [refit(fold) for fold in range(folds)], times)

    def _attempt(self, rng: np.random.Generator) -> _Attempt:
        """Alternate weights and keyframes, from keyframes spread at random over the motion."""
        shares = np.linspace(rng.uniform(0.03, 0.25), rng.uniform(0.5, 0.9), KEYFRAMES)
        positives = [self._spread(track, shares) for track in self._own]
        some = rng.permutation(self._others)[:MINED]
        negatives = _with_prefixes([self._spread(track, shares) for track in some])
        for _ in range(ROUNDS):
            chain = self._fit(positives, negatives)
            own = [self._best(chain, track) for track in self._own]
            others = [self._best(chain, track) for track in self._others]
            positives = [placements[-1] for _, placements in own]
            others.sort(key=lambda found: -found[0].max())
            for scores, placements in others[:MINED]:
                negatives += [p for score, p in zip(scores, placements, strict=True) if score > -1]
            negatives = list(dict.fromkeys(negatives))
        size = (chain.unary**2).sum() + ((chain.pairwise / PAIRWISE_SCALE) ** 2).sum()
        loss = OWN_WEIGHT * sum((np.maximum(1 - scores, 0) ** 2).sum() for scores, _ in own)
        loss += sum((np.maximum(1 + scores, 0) ** 2).sum() for scores, _ in others)
        return _Attempt(size / 2 + PENALTY * loss, positives, negatives)

    def _spread(self, track: int, shares: np.ndarray) -> _Placement:
        done = np.cumsum(self._tracks[track].motion ** 2 + 1)
        return _Placement(track, tuple(np.searchsorted(done, shares * done[-1]).tolist()))

    def _best(self, chain: Chains, track: int) -> tuple[np.ndarray, list[_Placement]]:
        """The best score and placement of each prefix."""
        times = self._tracks[track].times
        found = scan(chain, self._tracks[track].activations, times)
        placements = [
            _Placement(track, tuple(times.searchsorted(found.times[m, 0, n, : n + 1]).tolist()))
            for n, m in enumerate(found.scores[:, 0].argmax(0))
        ]
        return found.scores[:, 0].max(0), placements

    def _fit(self, positives: list[_Placement], negatives: list[_Placement]) -> Chains:
        rows = _with_prefixes(positives) + negatives
        is_own = np.arange(len(rows)) < len(rows) - len(negatives)
        # Eq 5 has one slack for each video, so many placements in one track count for less each.
        slacks = np.array([p.track * KEYFRAMES + len(p.frames) for p in rows])
        weight = np.where(is_own, OWN_WEIGHT, np.bincount(slacks)[slacks] ** -0.5)
        # The primal solver draws no random numbers, so threads cannot change its result.
        svm = LinearSVC(C=PENALTY, dual=False, fit_intercept=False, tol=1e-3)
        svm.fit(np.array([self._features(p) for p in rows]), is_own, weight)
        bias, pairwise, unary = np.split(
            svm.coef_[0].astype(np.float32), [KEYFRAMES, KEYFRAMES + (KEYFRAMES - 1) * RANK**2]
        )
        return Chains(
            unary.reshape(1, KEYFRAMES, -1),
            PAIRWISE_SCALE * pairwise.reshape(1, KEYFRAMES - 1, RANK, RANK),
            BIAS_FEATURE * bias.reshape(1, KEYFRAMES),
            self._basis,
            np.array([TRAINING_TAU]),
        )

    def _features(self, placement: _Placement) -> np.ndarray:
        """Ψ of Eq 4, zero for the keyframes that a prefix has not reached."""
        seen = len(placement.frames)
        activations = self._tracks[placement.track].activations
        unary = np.zeros((KEYFRAMES, activations.shape[1]), np.float32)
        unary[:seen] = activations[list(placement.frames)]
        codes = encode(unary, self._basis)
        pairwise = PAIRWISE_SCALE * codes[:-1, :, None] * codes[1:, None, :]
        bias = BIAS_FEATURE * (np.arange(KEYFRAMES) == seen - 1)
        return np.concatenate([bias, pairwise.ravel(), unary.ravel()])


def _with_prefixes(placements: list[_Placement]) -> list[_Placement]:
    return [_Placement(p.track, p.frames[: n + 1]) for p in placements for n in range(KEYFRAMES)]

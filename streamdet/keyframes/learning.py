"""Learning one action's chain by latent SVM (the paper's section 5), with a loss on each prefix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.svm import LinearSVC

from streamdet.keyframes.chains import LEAST_GAP, Chains, encode, presence_and_absence
from streamdet.keyframes.dp import scan

RANK = 8
PLACING_PENALTY = 0.0005  # C of Eq 5 while keyframes are placed
OWN_WEIGHT = 1.5  # of the action's few examples against the many others
PAIRWISE_SCALE = 0.2  # small pairwise features make their weights dear
KINSHIP = 0.4  # the prior correlation between the weights of successive keyframes
BIAS_FEATURE = 10.0  # large, so that biases are hardly regularised
NUDGES = (-1, 0, 1)  # frames: a chain placed a little early or late is an example too
ROUNDS = 4
MINED = 60  # the most examples that add hard negatives in one round
TRAINING_TAU = 1.0
TAU_SLACK = 1.25


class Track(NamedTuple):
    """One example as what its frames give."""

    action: int  # negative for background
    fold: int
    times: np.ndarray
    frames: np.ndarray  # activations, or descriptors once chains are to be learned
    motion: np.ndarray
    span: tuple[float, float]


class _Placement(NamedTuple):
    """The frames of a chain, or of a prefix, in one track."""

    track: int
    frames: tuple[int, ...]


class _Problem(NamedTuple):
    """A row for each placement."""

    features: np.ndarray
    is_own: np.ndarray
    weights: np.ndarray
    folds: np.ndarray


def fits_a_chain(times: np.ndarray, keyframes: int) -> bool:
    """Whether these frames have room for all keyframes."""
    reached = np.ones(len(times), bool)
    for _ in range(keyframes - 1):
        ends = np.concatenate([[-np.inf], times[reached]])
        latest = ends[np.searchsorted(ends, times - LEAST_GAP, side="right") - 1]
        reached = times - latest <= TRAINING_TAU
    return bool(reached.any())


def learn_basis(tracks: Sequence[Track]) -> np.ndarray:
    """The main directions of φ̂ during actions, scaled to a common size."""
    frames = np.concatenate([presence_and_absence(t.frames) for t in tracks if t.action >= 0])
    power, axes = np.linalg.eigh(frames.T @ frames / len(frames))
    return np.ascontiguousarray(axes[:, -RANK:] / np.sqrt(power[-RANK:] + 1e-3), np.float32)


class ChainLearner:
    """Places one action's keyframes, after which its weights can be fitted in several ways."""

    def __init__(
        self,
        tracks: Sequence[Track],
        action: int,
        keyframes: int,
        basis: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._tracks, self._count, self._basis = tracks, keyframes, basis
        self._own = [i for i, track in enumerate(tracks) if track.action == action]
        self._others = [i for i, track in enumerate(tracks) if track.action != action]
        apart = np.abs(np.subtract.outer(*2 * [np.arange(keyframes)]))
        self._kinship = np.linalg.cholesky(KINSHIP**apart).astype(np.float32)
        positives, negatives = self._place(rng)
        self.keyframes = {p.track: tracks[p.track].times[list(p.frames)] for p in positives}
        widest = max(np.diff(t).max(initial=3 * LEAST_GAP) for t in self.keyframes.values())
        self._tau = TAU_SLACK * widest
        self._problem = self._pose(positives, negatives)

    def fit(self, penalty: float, without_fold: int | None = None) -> Chains:
        problem = self._problem
        kept = problem.folds != without_fold
        if len(set(problem.is_own[kept])) == 2:
            problem = _Problem(*(column[kept] for column in problem))
        return replace(self._solve(problem, penalty), tau=np.array([self._tau]))

    def _place(self, rng: np.random.Generator) -> tuple[list[_Placement], list[_Placement]]:
        """Alternate weights and keyframes, from keyframes spread at random over the motion.

        Once only: restarts lower the objective, but on so few examples that is overfitting.
        """
        shares = np.linspace(rng.uniform(0.03, 0.25), rng.uniform(0.5, 0.9), self._count)
        positives = [self._spread(track, shares) for track in self._own]
        some = rng.permutation(self._others)[:MINED]
        negatives = _with_prefixes([self._spread(track, shares) for track in some])
        for _ in range(ROUNDS):
            chain = self._solve(self._pose(positives, negatives), PLACING_PENALTY)
            others = [self._best(chain, track) for track in self._others]
            positives = [self._best(chain, track)[1][-1] for track in self._own]
            others.sort(key=lambda found: -found[0].max())
            for scores, placements in others[:MINED]:
                negatives += [p for score, p in zip(scores, placements, strict=True) if score > -1]
            negatives = list(dict.fromkeys(negatives))
        return positives, negatives

    def _spread(self, track: int, shares: np.ndarray) -> _Placement:
        done = np.cumsum(self._tracks[track].motion ** 2 + 1)
        return _Placement(track, tuple(np.searchsorted(done, shares * done[-1]).tolist()))

    def _best(self, chain: Chains, track: int) -> tuple[np.ndarray, list[_Placement]]:
        """The best score and placement of each prefix."""
        times = self._tracks[track].times
        found = scan(chain, self._tracks[track].frames, times)
        placements = [
            _Placement(track, tuple(times.searchsorted(found.times[m, 0, n, : n + 1]).tolist()))
            for n, m in enumerate(found.scores[:, 0].argmax(0))
        ]
        return found.scores[:, 0].max(0), placements

    def _pose(self, positives: list[_Placement], negatives: list[_Placement]) -> _Problem:
        nudged = [self._nudge(placement, by) for placement in positives for by in NUDGES]
        rows = _with_prefixes(nudged) + negatives
        is_own = np.arange(len(rows)) < len(rows) - len(negatives)
        # Eq 5 has one slack for each video, so many placements in one track count for less each.
        slacks = np.array([p.track * self._count + len(p.frames) for p in rows])
        weights = np.where(is_own, OWN_WEIGHT / len(NUDGES), np.bincount(slacks)[slacks] ** -0.5)
        folds = np.array([self._tracks[p.track].fold for p in rows])
        return _Problem(self._features(rows), is_own, weights, folds)

    def _nudge(self, placement: _Placement, by: int) -> _Placement:
        last = len(self._tracks[placement.track].times) - 1
        frames = tuple(min(max(frame + by, 0), last) for frame in placement.frames)
        return _Placement(placement.track, frames)

    def _features(self, placements: list[_Placement]) -> np.ndarray:
        """Ψ of Eq 4, zero for the keyframes that a prefix has not reached."""
        unary = np.zeros((len(placements), self._count, len(self._basis)), np.float32)
        bias = np.zeros((len(placements), self._count, 1))
        for row, (track, frames) in enumerate(placements):
            unary[row, : len(frames)] = self._tracks[track].frames[list(frames)]
            bias[row, len(frames) - 1] = BIAS_FEATURE
        codes = encode(unary, self._basis)
        pairwise = PAIRWISE_SCALE * codes[:, :-1, :, None] * codes[:, 1:, None, :]
        parts = bias, pairwise, self._kinship.T @ unary
        return np.hstack([part.reshape(len(placements), -1) for part in parts])

    def _solve(self, problem: _Problem, penalty: float) -> Chains:
        # The primal solver draws no random numbers, so threads cannot change its result.
        svm = LinearSVC(C=penalty, dual=False, fit_intercept=False, tol=1e-3)
        svm.fit(problem.features, problem.is_own, problem.weights)
        count, rank = self._count, self._basis.shape[1]
        bias, pairwise, unary = np.split(
            svm.coef_[0].astype(np.float32), [count, count + (count - 1) * rank**2]
        )
        return Chains(
            (self._kinship @ unary.reshape(count, -1))[None],
            PAIRWISE_SCALE * pairwise.reshape(1, count - 1, rank, rank),
            BIAS_FEATURE * bias.reshape(1, count),
            self._basis,
            np.array([TRAINING_TAU]),
        )


def _with_prefixes(placements: list[_Placement]) -> list[_Placement]:
    return [_Placement(t, frames[: n + 1]) for t, frames in placements for n in range(len(frames))]

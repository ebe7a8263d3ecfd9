"""Learning the dictionaries that proposals are scored with. They need no poselets."""

from itertools import islice

import numpy as np

from streamdet.progress import Progress, in_parallel
from streamdet.proposals.candidates import SAMPLES, usual_lengths
from streamdet.proposals.dictionary import (
    ATOMS,
    COMPONENTS,
    SPARSITY,
    WIDTH,
    Dictionary,
    coder,
    embed,
    gains,
    presence,
)
from streamdet.proposals.learning import Problem, alternate
from streamdet.proposals.snippets import FEATURES
from streamdet.training.lessons import Lessons
from streamdet.training.windows import choose_windows, cut_windows

ROUNDS = 4
WHITENING = 0.25  # the power of its variance that a component is divided by
USUAL_LOGITS = 4.0  # between usual background and a usual action, both unseen
LEAST_GAP = 0.05  # between their gains, lest noise be magnified into scores


def learn_dictionary(lessons: Lessons, seed: int, progress: Progress) -> Dictionary:
    """Scores get their scale from each half of the folds, as the other half's atoms see it."""
    durations = np.array([np.ptp(example.span) for example in lessons.examples])
    lengths = usual_lengths([durations[lessons.labels == a] for a in range(len(lessons.actions))])
    chosen = choose_windows(lessons, lengths, np.random.default_rng(seed))
    windows, snippets = cut_windows(lessons, chosen, progress)
    labels = np.array([window.label for window in windows])
    halves = lessons.folds[[window.example for window in windows]] % 2
    centre, basis = _principal_components(snippets.reshape(-1, FEATURES))
    embedded, seen = embed(snippets, centre, basis.astype(np.float32)), presence(snippets)

    def learn(without: int | None) -> tuple[np.ndarray, np.ndarray]:
        acts, rest = (labels >= 0) & (halves != without), (labels < 0) & (halves != without)
        one_hot = np.eye(len(lessons.actions), dtype=np.float32)[labels[acts]]
        learned = [_atoms(embedded[acts], classes, seed) for classes in (one_hot, one_hot[:, :0])]
        return np.array(learned), _atoms(
            embedded[rest], np.empty((rest.sum(), 0), np.float32), seed
        )

    *by_half, (actions, background) = in_parallel(learn, (0, 1, None), "Learning atoms", progress)
    gained = np.empty((len(actions), len(windows)))
    for half, (learned, against) in enumerate(by_half):
        own = halves == half
        gained[:, own] = [
            gains(embedded[own], seen[own], coder(a), coder(against)) for a in learned
        ]
    calibration = np.array([_calibrate(each[labels >= 0], each[labels < 0]) for each in gained])
    return Dictionary(lengths, centre, basis, actions, background, calibration)


def _principal_components(snippets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and a basis that evens out the variances a little."""
    variances, axes = np.linalg.eigh(np.cov(snippets.T, dtype=np.float32))
    variances, axes = variances[-COMPONENTS:].clip(0), axes[:, -COMPONENTS:]
    softened = variances / (variances.mean() + 1e-12) + 0.3
    return snippets.mean(0), (axes / softened**WHITENING).astype(np.float16)


def _atoms(sets: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Those that there are too few snippets for stay zero."""
    atoms = np.zeros((ATOMS, WIDTH), np.float16)
    if len(sets):
        problem = Problem(sets, classes[:, None].repeat(SAMPLES, 1), SPARSITY)
        learned = next(islice(alternate(problem, ATOMS, seed), ROUNDS - 1, None)).atoms
        atoms[: len(learned)] = learned
    return atoms


def _calibrate(acting: np.ndarray, rest: np.ndarray) -> tuple[float, float]:
    """A score of 0.5 lies half way between the two, and above nine tenths of the rest."""
    usual, high = np.percentile(rest, (50, 90))
    gap = max(np.median(acting) - usual, LEAST_GAP)
    return max(usual + gap / 2, high), USUAL_LOGITS / gap

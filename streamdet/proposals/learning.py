"""Learning a dictionary by alternating optimisation from k-means (Eq 1 and 2).

The paper states its objectives for one set of snippets. Here they are averaged over many sets,
each coded as a candidate will be: with all snippets in one set, every atom is used by all or by
none, and the best dictionary is only their principal components.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from streamdet.proposals.coding import STEPS, Coder, squares, times, usage


class Problem(NamedTuple):
    """Eq 2, or with no columns in `classes`, Eq 1."""

    snippets: np.ndarray  # X: (sets, n, features)
    classes: np.ndarray  # Y: (sets, n, classes), one-hot
    sparsity: float  # λ, or λ1
    induction: float = 0.05  # λ2
    ridge: float = 0.025  # λ3


class Solution(NamedTuple):
    atoms: np.ndarray  # D: (atoms, features), none longer than 1
    codes: np.ndarray  # A: (sets, n, atoms)
    classifier: np.ndarray  # W: (atoms, classes)


def objective(problem: Problem, solution: Solution) -> float:
    return float(_costs(problem, solution).mean() + problem.ridge * (solution.classifier**2).sum())


def alternate(problem: Problem, atoms: int, seed: int, steps: int = STEPS) -> Iterator[Solution]:
    """Yield the solution after each round, without end. No round raises the objective."""
    snippets, classes = problem.snippets, problem.classes
    start = _k_means(_flat(snippets), atoms, seed)
    codes = np.zeros((*snippets.shape[:2], len(start)), snippets.dtype)
    solution = Solution(start, codes, np.zeros((len(start), classes.shape[2]), snippets.dtype))
    while True:
        codes = best_codes(problem, solution, steps)
        atoms_now = better_atoms(snippets, codes, solution.atoms)
        yield (solution := Solution(atoms_now, codes, best_classifier(problem, codes)))


def best_codes(problem: Problem, solution: Solution, steps: int) -> np.ndarray:
    """Eq 17: with the classes as further features, Eq 2 in A is Eq 3."""
    n = problem.snippets.shape[1]
    weight = (n * problem.induction) ** 0.5
    coder = Coder(np.hstack([solution.atoms, weight * solution.classifier]), problem.sparsity, n)
    codes = coder.code(np.dstack([problem.snippets, weight * problem.classes]), steps)
    # ADMM stopped early may end a little above where the last round did.
    gained = _costs(problem, solution._replace(codes=codes)) <= _costs(problem, solution)
    return np.where(gained[:, None, None], codes, solution.codes)


def better_atoms(snippets: np.ndarray, codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Eq 15, for each atom in turn and within the unit ball.

    The paper's Eq 16 is singular once an atom is unused, and lets atoms grow to evade the penalty.
    """
    gram, wanted, atoms = _flat(codes).T @ _flat(codes), _flat(codes).T @ _flat(snippets), +atoms
    for i in np.flatnonzero(gram.diagonal() > 1e-12):
        atom = atoms[i] + (wanted[i] - gram[i] @ atoms) / gram[i, i]
        atoms[i] = atom / max(1, np.linalg.norm(atom))
    return atoms


def best_classifier(problem: Problem, codes: np.ndarray) -> np.ndarray:
    """Eq 20."""
    flat, ridge = _flat(codes), len(codes) * problem.ridge / problem.induction
    gram = flat.T @ flat + ridge * np.eye(flat.shape[1], dtype=flat.dtype)
    return np.linalg.solve(gram, flat.T @ _flat(problem.classes))


def _costs(problem: Problem, solution: Solution) -> np.ndarray:
    atoms, codes, classifier = solution
    return (
        squares(problem.snippets - times(codes, atoms)).mean(1)
        + problem.sparsity * usage(codes).sum(1)
        + problem.induction * squares(problem.classes - times(codes, classifier)).sum(1)
    )


def _k_means(snippets: np.ndarray, atoms: int, seed: int) -> np.ndarray:
    means = KMeans(min(atoms, len(snippets)), max_iter=10, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # like snippets
        centres = means.fit(snippets).cluster_centers_
    return centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-6)


def _flat(sets: np.ndarray) -> np.ndarray:
    return sets.reshape(sets.shape[0] * sets.shape[1], sets.shape[2])

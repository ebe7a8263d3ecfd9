"""Coding sets of snippets jointly under the L2,1 penalty, by ADMM (Eq 3 to 14).

Snippets and atoms are rows, so every matrix is the transpose of the paper's. Arrays of snippets
are (sets, n, features) and their codes (sets, n, atoms); each set is a problem of its own.
"""

import numpy as np

STEPS = 12
OVER_RELAXATION = 1.6  # Boyd and others, 2011, section 3.4.3: about halves the steps


class Coder:
    """Minimises ‖X - AD‖²/n + λ‖A‖₂,₁ over A, for sets X of n snippets of about unit length."""

    def __init__(self, atoms: np.ndarray, penalty: float, n: int) -> None:
        self._atoms = atoms
        rho = 4 * penalty / n**0.5
        self._shrinkage = penalty / rho
        # Eq 8, with the factor 2/n that the paper drops.
        inverse = np.linalg.inv(2 / n * atoms @ atoms.T + rho * np.eye(len(atoms)))
        self._from_snippets = (2 / n * atoms.T @ inverse).astype(atoms.dtype)
        self._from_slack = (rho * inverse).astype(atoms.dtype)

    def code(self, snippets: np.ndarray, steps: int = STEPS) -> np.ndarray:
        fixed = times(snippets, self._from_snippets)
        slack, dual = np.zeros_like(fixed), np.zeros_like(fixed)  # Z, and Λ over rho
        for _ in range(steps):
            codes = fixed + times(slack - dual, self._from_slack)
            dual += slack + OVER_RELAXATION * (codes - slack)
            kept = 1 - self._shrinkage / np.maximum(usage(dual), self._shrinkage)  # Eq 13
            slack = dual * kept[:, None]
            dual -= slack  # Eq 14
        return slack

    def errors(self, snippets: np.ndarray) -> np.ndarray:
        """The squared reconstruction error of each snippet."""
        return squares(snippets - times(self.code(snippets), self._atoms))


def times(sets: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`sets @ matrix` as one product, which is several times as fast as one for each set."""
    return (sets.reshape(-1, sets.shape[2]) @ matrix).reshape(*sets.shape[:2], matrix.shape[1])


def squares(sets: np.ndarray) -> np.ndarray:
    return np.einsum("snf,snf->sn", sets, sets)


def usage(codes: np.ndarray) -> np.ndarray:
    """How much each set uses each atom. The sum over atoms is the L2,1 norm."""
    return np.sqrt(np.einsum("sna,sna->sa", codes, codes))

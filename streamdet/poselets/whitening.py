"""The space in which a box's features, less the average, are good weights for finding it (LDA)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from streamdet.features.cells import Cells
from streamdet.poselets.matcher import Matcher, windows

SAMPLED_WINDOWS = 20_000
SHRINKAGE = 1.0  # in mean variances; a few clips cannot tell which rare directions matter

Kind = TypeVar("Kind", bound=Matcher)


@dataclass(frozen=True)
class Whitening(Generic[Kind]):
    """Even and odd halves are whitened apart: over mirror images they are uncorrelated."""

    kind: Kind  # of poselet, whose features these are
    mean: np.ndarray  # (2, features)
    matrix: np.ndarray  # (2, features, features), symmetric

    def apply(self, features: np.ndarray) -> np.ndarray:
        return self._multiply(features - self.mean)

    def poselets(self, directions: np.ndarray, either_way: np.ndarray) -> Kind:
        """Poselets that project raw features on these directions of the whitened space."""
        weights = self._multiply(unit_length(directions))
        offsets = -(weights * self.mean).sum((1, 2))
        return replace(self.kind, weights=weights, offsets=offsets, either_way=either_way)

    def _multiply(self, vectors: np.ndarray) -> np.ndarray:
        return np.stack([vectors[:, half] @ self.matrix[half] for half in (0, 1)], axis=1)


def learn_whitening(
    kind: Kind, frames: Sequence[Cells], rng: np.random.Generator
) -> Whitening[Kind]:
    each = SAMPLED_WINDOWS // len(frames) + 1
    features = np.concatenate(
        [kind.describe(cells, rng.choice(windows(cells.levels), each)) for cells in frames]
    )
    mean = features.mean(0)
    mean[1] = 0
    matrices = []
    for centred in (features - mean).transpose(1, 0, 2):
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        matrices.append(axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9) @ axes.T)
    return Whitening(kind, mean, np.array(matrices, np.float32))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt((vectors**2).sum((1, 2), keepdims=True)), 1e-6)

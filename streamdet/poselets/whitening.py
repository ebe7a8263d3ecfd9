"""The space in which a patch, less the average patch, is a good template for itself (LDA)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamdet.features.cells import Cells
from streamdet.poselets.scorer import Poselets, list_places, patches_at

PATCHES = 20_000
SHRINKAGE = 0.6  # in mean variances; a few clips cannot tell which rare directions matter


class Whitening(NamedTuple):
    """Even and odd halves are whitened apart: over mirror images they are uncorrelated."""

    mean: np.ndarray  # (2, HALF)
    matrix: np.ndarray  # (2, HALF, HALF), symmetric

    def apply(self, patches: np.ndarray) -> np.ndarray:
        return self._multiply(patches - self.mean)

    def poselets(self, directions: np.ndarray, either_way: np.ndarray) -> Poselets:
        """Templates that project a raw patch on these directions of the whitened space."""
        templates = self._multiply(unit_length(directions))
        return Poselets(templates, -(templates * self.mean).sum((1, 2)), either_way)

    def _multiply(self, vectors: np.ndarray) -> np.ndarray:
        return np.stack([vectors[:, half] @ self.matrix[half] for half in (0, 1)], axis=1)


def learn_whitening(frames: Sequence[Cells], rng: np.random.Generator) -> Whitening:
    patches = random_patches(frames, PATCHES, rng)
    mean = patches.mean(0)
    mean[1] = 0
    matrices = []
    for centred in (patches - mean).transpose(1, 0, 2):
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        matrices.append(axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-6) @ axes.T)
    return Whitening(mean, np.array(matrices, np.float32))


def random_patches(frames: Sequence[Cells], count: int, rng: np.random.Generator) -> np.ndarray:
    """At least `count` patches, as many from each frame."""
    each = count // len(frames) + 1
    return np.concatenate(
        [patches_at(cells, rng.choice(list_places(cells.levels), each)) for cells in frames]
    )


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt((vectors**2).sum((1, 2), keepdims=True)), 1e-6)

"""The keyframe model of each action (the paper's Eq 1), and its features (Eq 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEAST_GAP = 0.12  # seconds between keyframes, so that a chain cannot collapse onto one pose


@dataclass(frozen=True)
class Chains:
    """The weights W of a pair of keyframes are kept in low rank: W = basis · pairwise · basisᵀ."""

    unary: np.ndarray  # float32 (actions, keyframes, 2 poselets): on a descriptor
    pairwise: np.ndarray  # float32 (actions, keyframes - 1, rank, rank)
    bias: np.ndarray  # float32 (actions, keyframes): one for each prefix
    basis: np.ndarray  # float32 (2 poselets, rank)
    tau: np.ndarray  # float64 (actions,): the most seconds between two keyframes

    @property
    def keyframes(self) -> int:
        return self.unary.shape[1]

    def likeness(self) -> np.ndarray:
        """(actions, 2 poselets): weights for how well a frame serves as the keyframes of each."""
        return self.unary.sum(1)


def stack(chains: Sequence[Chains]) -> Chains:
    """Join the chains of single actions that share a basis."""
    return Chains(
        np.concatenate([chain.unary for chain in chains]),
        np.concatenate([chain.pairwise for chain in chains]),
        np.concatenate([chain.bias for chain in chains]),
        chains[0].basis,
        np.concatenate([chain.tau for chain in chains]),
    )


def presence_and_absence(descriptors: np.ndarray) -> np.ndarray:
    """φ̂ of section 3.1: how present each poselet is now, then how absent."""
    now = descriptors[..., : descriptors.shape[-1] // 2]
    return np.concatenate([np.maximum(now, 0), np.maximum(-now, 0)], axis=-1)


def encode(descriptors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the pairwise terms see of a frame."""
    return presence_and_absence(descriptors) @ basis

"""Choosing the poselets that tell their action from the rest, without keeping copies."""

import numpy as np

from streamdet.poselets.whitening import unit_length

MOST_ALIKE = 0.6  # cosine above which a poselet is a copy


def merit(scores: np.ndarray, own: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """How far each poselet's own counted samples stand above the rest, in deviations."""
    inside, outside = np.ma.array(scores, mask=~(own & counted)), np.ma.array(scores, mask=own)
    spread = np.sqrt(inside.var(0) + outside.var(0) + 1e-3)
    return ((inside.mean(0) - outside.mean(0)) / spread).filled(0)


def select(
    merits: np.ndarray, directions: np.ndarray, actions: np.ndarray, count: int
) -> np.ndarray:
    """The best of each action, best first, passing over copies while others remain."""
    unit = unit_length(directions)
    likeness = unit[:, 0] @ unit[:, 0].T + np.abs(unit[:, 1] @ unit[:, 1].T)
    kept = []
    for action in np.unique(actions):
        worth = np.where(actions == action, merits, -np.inf)
        for _ in range(min(count, int(np.sum(actions == action)))):
            kept.append(best := worth.argmax())
            worth[likeness[best] > MOST_ALIKE] -= np.ptp(merits)
            worth[best] = -np.inf
    return np.array(kept)

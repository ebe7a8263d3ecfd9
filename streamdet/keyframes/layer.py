"""The multi-class layer: from the scores of all prefixes to what they say of each action."""

from dataclasses import dataclass

import numpy as np

SCORE_FLOOR = -2.0  # a prefix with no room yet counts as one that plainly does not match


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray  # (keyframes,): shared by all actions, since each has few examples
    bias: np.ndarray  # (actions,)
    seen_above: np.ndarray  # (keyframes,): the score at which a prefix counts as seen
    lead: np.ndarray  # (actions,): seconds from an action's start to its first keyframe
    tail: np.ndarray  # (actions,): seconds from its last keyframe to its end

    def odds(self, scores: np.ndarray) -> np.ndarray:
        """Log odds of each action against background."""
        return np.maximum(scores, SCORE_FLOOR) @ self.weights + self.bias

    def keyframes_seen(self, scores: np.ndarray) -> np.ndarray:
        return ((scores > self.seen_above) * np.arange(1, scores.shape[-1] + 1)).max(-1)


def probabilities(odds: np.ndarray) -> np.ndarray:
    """Of each action; what is left of 1 is background's."""
    return np.exp(odds - np.logaddexp.reduce(odds, axis=-1, keepdims=True, initial=0.0))

"""The multi-class layer: from the scores of all prefixes to what they say of each action."""

from dataclasses import dataclass

import numpy as np

SCORE_FLOOR = -2.0  # a prefix with no room yet counts as one that plainly does not match
QUIET = 0.59  # seconds without a frame that is like an action, after which it is over


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray  # (keyframes, keyframes): shared by all actions, as each has few examples
    bias: np.ndarray  # (actions, keyframes)
    threshold: np.ndarray  # (actions,): the logit of the probability that makes an event
    like_above: np.ndarray  # (actions,): the likeness at which a frame is part of the action
    lead: np.ndarray  # (actions,): seconds from an action's start to its first such frame
    tail: np.ndarray  # (actions,): seconds from its last such frame to its end
    length: np.ndarray  # (actions,): seconds from its start to its end

    def odds(self, scores: np.ndarray) -> np.ndarray:
        """(..., actions, n): log odds against background that an action has reached keyframe n."""
        return np.maximum(scores, SCORE_FLOOR) @ self.weights + self.bias


def probabilities(odds: np.ndarray, axis: int = -2) -> np.ndarray:
    """Of each action; what is left of 1 is background's."""
    return np.exp(odds - np.logaddexp.reduce(odds, axis=axis, keepdims=True, initial=0.0))

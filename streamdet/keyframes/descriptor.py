"""What a chain sees of a frame: each poselet now, and each poselet lately."""

import math

import numpy as np

PLAINLY_ABSENT = -0.5  # how much worse a poselet fits says more of the scene than of the action
FAINT = 0.5  # the mean square under which activations are not amplified
LATELY = 0.4  # seconds
LATELY_WEIGHT = 0.6


class Describer:
    """Follows one region."""

    def __init__(self, poselets: int) -> None:
        self._lately = np.full(poselets, PLAINLY_ABSENT, np.float32)
        self._time: float | None = None

    def update(self, activations: np.ndarray, time: float) -> np.ndarray:
        now = np.maximum(activations, PLAINLY_ABSENT)
        # Poselets answer more faintly to new people and places, but in the same pattern.
        now /= math.sqrt(float(now @ now) / len(now) + FAINT)
        elapsed, self._time = 0.0 if self._time is None else time - self._time, time
        self._lately += (now - self._lately) * -math.expm1(-elapsed / LATELY)
        return np.concatenate([now, LATELY_WEIGHT * self._lately])


def describe_all(activations: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.array(list(map(Describer(activations.shape[1]).update, activations, times.tolist())))

"""What a chain sees of a frame: each poselet now, and each poselet lately."""

import math

import numpy as np

from streamdet.jit import kernel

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
        elapsed, self._time = 0.0 if self._time is None else time - self._time, time
        return _describe(activations, self._lately, -math.expm1(-elapsed / LATELY))


@kernel
def _describe(activations: np.ndarray, lately: np.ndarray, renewed: float) -> np.ndarray:
    count, energy = len(activations), 0.0
    descriptor = np.empty(2 * count, np.float32)
    for i in range(count):
        descriptor[i] = max(activations[i], PLAINLY_ABSENT)
        energy += descriptor[i] ** 2
    # Poselets answer more faintly to new people and places, but in the same pattern.
    gain = 1 / math.sqrt(energy / count + FAINT)
    for i in range(count):
        descriptor[i] *= gain
        lately[i] += (descriptor[i] - lately[i]) * renewed
        descriptor[count + i] = LATELY_WEIGHT * lately[i]
    return descriptor


def describe_all(activations: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.array(list(map(Describer(activations.shape[1]).update, activations, times.tolist())))

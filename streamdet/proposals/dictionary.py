"""What a model knows of proposals, and how it scores a candidate."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from streamdet.errors import StreamdetError
from streamdet.proposals.candidates import PHASES, SAMPLES, Candidates
from streamdet.proposals.coding import Coder, squares, times

LEARNERS = ("induced", "independent")  # Eq 2, which is the default, and Eq 1
SPARSITY = 0.05  # λ
COMPONENTS = 64
ATOMS = 32
FAINT = 0.1  # the length of a snippet, under which it counts as partly empty
EMPTY_GAIN = -0.15  # about that of plain background
# Short candidates are many and their gains vary more, so the best of them would win by chance.
LENGTH_LOGITS = 0.7  # for each factor of e in length

# Joint coding is blind to order, and so to where an action begins. These tell a snippet its place.
_WAVES = (np.cos(np.pi * PHASES[:, None] * np.arange(3)) * (1, 0.8, 0.8)).astype(np.float32)
WIDTH = COMPONENTS * _WAVES.shape[1]


@dataclass(frozen=True)
class Dictionary:
    lengths: np.ndarray  # of candidates, in seconds, rising
    centre: np.ndarray  # (FEATURES,)
    basis: np.ndarray  # (FEATURES, COMPONENTS)
    actions: np.ndarray  # (learners, ATOMS, WIDTH)
    background: np.ndarray  # (ATOMS, WIDTH)
    calibration: np.ndarray  # (learners, 2): the gain that scores 0.5, and logits for each unit


class Judge:
    def __init__(self, dictionary: Dictionary, learner: str = LEARNERS[0]) -> None:
        if learner not in LEARNERS:
            raise StreamdetError(f"the learner is {learner!r}; give {' or '.join(LEARNERS)}")
        which = LEARNERS.index(learner)
        self.lengths: list[float] = dictionary.lengths.tolist()
        self._projection = dictionary.centre, dictionary.basis.astype(np.float32)
        self._coders = coder(dictionary.actions[which]), coder(dictionary.background)
        self._bar, self._slope = dictionary.calibration[which]

    def scores(self, candidates: Candidates) -> np.ndarray:
        snippets, lengths = candidates.snippets, np.diff(candidates.spans)[:, 0]
        gained = gains(embed(snippets, *self._projection), presence(snippets), *self._coders)
        longer = np.log(np.maximum(lengths, self.lengths[0]) / np.median(self.lengths))
        return expit(self._slope * (gained - self._bar) + LENGTH_LOGITS * longer)


def coder(atoms: np.ndarray) -> Coder:
    return Coder(atoms.astype(np.float32), SPARSITY, SAMPLES)


def embed(snippets: np.ndarray, centre: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Candidates' snippets as the unit vectors that dictionaries code."""
    components = times(snippets, basis) - centre @ basis
    placed = (components[:, :, None] * _WAVES[..., None]).reshape(-1, SAMPLES, WIDTH)
    return placed / np.sqrt(squares(placed) + np.float32(1e-12))[..., None]


def presence(snippets: np.ndarray) -> np.ndarray:
    """From 0 where the region is missing or bare, to 1."""
    return np.minimum(squares(snippets) / FAINT**2, 1)


def gains(embedded: np.ndarray, seen: np.ndarray, actions: Coder, background: Coder) -> np.ndarray:
    """How much better the actions' atoms explain each candidate than the background's do.

    A plain error would be least for whatever is simplest, such as an empty scene.
    """
    gained = background.errors(embedded) - actions.errors(embedded)
    return (seen * gained + (1 - seen) * EMPTY_GAIN).mean(1)

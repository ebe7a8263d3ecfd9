"""Learning poselets of either kind from weak boxes, by the structured-output SVM of Eq 2.

Each round aligns the boxes, adds the most violated constraints and solves again. A constraint
asks that a poselet's box outscore another box by their loss: 1 less their overlap. "No box" has
zero features, and is the right answer in a negative sample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from streamdet.features.cells import Cells
from streamdet.poselets.matcher import Matcher, boxes_of, windows
from streamdet.poselets.samples import Sample, Sketch, WeakBox, find_peaks, highest, shown_in
from streamdet.poselets.whitening import Kind, Whitening
from streamdet.progress import Progress, in_parallel

PENALTY = 0.001  # C' of Eq 2, shared among a poselet's boxes
NEGATIVE_WEIGHT = 0.5  # of all its negatives, against all its boxes
HARD_SHARE = 0.2  # of the negative samples, whose best matches are mined in a round
ALIGNED_OVERLAP = 0.7  # a weak box may move to windows with this share of the best overlap
RIVAL_STRIDE = 5  # neighbouring windows score alike, so only every fifth competes
ROUNDS = 3


class Constraint(NamedTuple):
    """weights · difference ≥ loss - slack"""

    difference: np.ndarray  # whitened (2, features)
    loss: float
    slack: int  # one for each weak box from 0 up, and for each negative sample from -1 down
    fold: int


def learn_directions(
    sketches: Sequence[Sketch],
    samples: Sequence[Sample],
    whitening: Whitening[Kind],
    folds: int,
    progress: Progress,
) -> np.ndarray:
    """Whitened weights, made without each fold in turn, and last with all of them."""
    either_way = np.array([sketch.either_way for sketch in sketches])
    directions = np.array([[_first_guess(sketch, whitening) for sketch in sketches]])
    mined: list[list[Constraint]] = [[] for _ in sketches]
    for remaining in reversed(range(ROUNDS)):
        poselets = whitening.poselets(directions[-1], either_way)
        _mine(poselets, samples, ~shown_in(sketches, samples), whitening, mined, progress)
        left_out: list[int | None] = [None] if remaining else [*range(folds), None]

        def learn(
            i: int, poselets: Kind = poselets, left_out: list[int | None] = left_out
        ) -> list[np.ndarray]:
            constraints = _align(poselets.only(np.array([i])), sketches[i].boxes, whitening)
            return [solve(_without(fold, constraints + mined[i])) for fold in left_out]

        learned = in_parallel(learn, range(len(sketches)), "Learning poselets", progress)
        directions = np.array(learned).swapaxes(0, 1)
    return directions


def solve(constraints: Sequence[Constraint]) -> np.ndarray:
    """With squared slacks, the dual of Eq 2 is a non-negative least-squares problem."""
    differences, losses, slacks, _ = map(np.array, zip(*constraints, strict=True))
    flat = differences.reshape(len(slacks), -1)
    boxes, negatives = (max(1, len(set(slacks[side]))) for side in (slacks >= 0, slacks < 0))
    penalties = PENALTY * np.where(slacks >= 0, 1 / boxes, NEGATIVE_WEIGHT / negatives)
    shared = (slacks[:, None] == slacks) + 1e-4 * np.eye(len(slacks))
    root = cholesky(flat @ flat.T + shared / (2 * penalties), check_finite=False)
    target = solve_triangular(root, losses, trans="T", check_finite=False)
    multipliers, _ = nnls(root, target, maxiter=30 * len(slacks))
    return np.tensordot(multipliers.astype(np.float32), differences, 1)


def _without(fold: int | None, constraints: list[Constraint]) -> list[Constraint]:
    rest = [constraint for constraint in constraints if constraint.fold != fold]
    return rest if any(constraint.slack >= 0 for constraint in rest) else constraints


def _first_guess(sketch: Sketch, whitening: Whitening[Kind]) -> np.ndarray:
    """The mean of the windows nearest to the boxes, each turned to face as those before it."""
    nearest = []
    for cells, box, _ in sketch.boxes:
        places = windows(cells.levels)
        best = _overlaps(boxes_of(cells.levels, places), box).argmax()
        nearest.append(whitening.kind.describe(cells, places[[best]]))
    total, *others = whitening.apply(np.concatenate(nearest))
    for features in others:
        if sketch.either_way and features[1] @ total[1] < 0:
            features[1] *= -1
        total += features
    return total


def _mine(
    poselets: Matcher,
    samples: Sequence[Sample],
    is_negative: np.ndarray,
    whitening: Whitening[Kind],
    mined: list[list[Constraint]],
    progress: Progress,
) -> None:
    """Add each poselet's hardest negatives to its list."""
    peaks = in_parallel(lambda s: find_peaks(poselets, s), samples, "Mining negatives", progress)
    hard = highest(np.array([found.scores for found in peaks]), is_negative, HARD_SHARE)
    for i, (sample, (_, frames, places)) in enumerate(zip(samples, peaks, strict=True)):
        for frame in np.unique(frames[hard[i]]):
            misled = np.flatnonzero(hard[i] & (frames == frame))
            features = poselets.describe(sample.frames[frame], places[misled])
            turned = _turn(features, poselets.only(misled))
            for poselet, wrong in zip(misled, whitening.apply(turned), strict=True):
                mined[poselet].append(Constraint(-wrong, 1.0, -1 - i, sample.fold))


def _align(
    poselet: Matcher, boxes: Sequence[WeakBox], whitening: Whitening[Kind]
) -> list[Constraint]:
    """Each box moves to its best window nearby, which must beat no box and the worst other."""
    pairs, losses = [], []
    for cells, box, _ in boxes:
        places = _candidates(poselet, cells, box)
        features = _turn(poselet.describe(cells, places), poselet)
        scores = features.reshape(len(places), -1) @ poselet.weights.ravel()
        pixels = boxes_of(cells.levels, places)
        right = np.where(_are_near(pixels, box), scores, -np.inf).argmax()
        loss = 1 - _overlaps(pixels, pixels[right])
        # The weights have unit length, so the margin that they aim for is the right window's score.
        wrong = (scores + loss * abs(scores[right] + poselet.offsets[0])).argmax()
        pairs.append(features[[right, wrong]])
        losses.append(loss[wrong])
    whitened = whitening.apply(np.concatenate(pairs))
    constraints = []
    for i, (found, other) in enumerate(zip(whitened[::2], whitened[1::2], strict=True)):
        constraints.append(Constraint(found, 1.0, i, boxes[i].fold))
        constraints.append(Constraint(found - other, losses[i], i, boxes[i].fold))
    return constraints


def _candidates(poselet: Matcher, cells: Cells, box: np.ndarray) -> np.ndarray:
    """The windows near a box, a spread of the others, and the poselet's best place of all."""
    places = windows(cells.levels)
    chosen = _are_near(boxes_of(cells.levels, places), box)
    chosen[::RIVAL_STRIDE] = True
    return np.concatenate([places[chosen], poselet.match(cells)[1]])


def _are_near(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    overlaps = _overlaps(boxes, box)
    return overlaps >= ALIGNED_OVERLAP * overlaps.max()


def _turn(features: np.ndarray, poselets: Matcher) -> np.ndarray:
    """Mirror, in place, the features that match their poselet better that way."""
    mirrored = np.vecdot(features[:, 1], poselets.weights[:, 1]) < 0
    features[:, 1] *= np.where(mirrored & poselets.either_way, -1, 1).astype(np.float32)[:, None]
    return features


def _overlaps(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = sides.clip(0).prod(1)
    return shared / ((boxes[:, 2:] - boxes[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared)

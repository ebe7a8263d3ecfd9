"""The stages of training in order: examples, the dictionary, poselets, chains, the layer."""

import os
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from streamdet.keyframes.chains import Chains, stack
from streamdet.keyframes.descriptor import describe_all
from streamdet.keyframes.learning import ChainLearner, fits_a_chain, learn_basis
from streamdet.model import Model
from streamdet.progress import Progress, in_parallel, silent
from streamdet.proposals.dictionary import Dictionary
from streamdet.training.calibration import Calibration, calibrate
from streamdet.training.dictionary import learn_dictionary
from streamdet.training.labels import Video, read_data
from streamdet.training.lessons import prepare
from streamdet.training.recipe import Recipe
from streamdet.training.study import Study, study

PENALTIES = (0.0002, 0.0005, 0.00125)  # the values of C in Eq 5 that cross-validation tries
# Keyframes were placed with all folds, which flatters a large C. It must win by this much.
CLEAR_GAIN = 1.05


def train(
    *data: str | os.PathLike[str],
    seed: int = Recipe.seed,
    keyframes: int = Recipe.keyframes,
    poselets: str = Recipe.poselets,
    boxes: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn the actions in folders of clips and in labels CSV files."""
    videos = read_data(data)
    return fit(videos, Recipe.of(videos, seed, keyframes, poselets, boxes), progress)


def fit(videos: Sequence[Video], recipe: Recipe, progress: Progress = silent) -> Model:
    lessons = prepare(videos, recipe.keyframes, progress)
    with threadpool_limits(1):  # our own threads fill the cores
        dictionary = learn_dictionary(lessons, recipe.seed, progress)
        return assemble(study(lessons, recipe, progress), dictionary, recipe, progress)


def assemble(
    studied: Study,
    dictionary: Dictionary,
    recipe: Recipe,
    progress: Progress,
    penalties: Sequence[float] = PENALTIES,
    pairwise: bool = True,
) -> Model:
    """The second half of training: chains, with C by inner cross-validation, and the layer."""
    tracks = [
        track._replace(frames=describe_all(track.frames, track.times))
        for track in studied.tracks
        if fits_a_chain(track.times, recipe.keyframes)
    ]
    basis = learn_basis(tracks) * np.float32(pairwise)
    folds = max(track.fold for track in tracks) + 1

    def place(action: int) -> ChainLearner:
        rng = np.random.default_rng([recipe.seed, action])
        return ChainLearner(tracks, action, recipe.keyframes, basis, rng)

    learners = in_parallel(place, range(len(studied.actions)), "Placing keyframes", progress)

    def chains(penalty: float, without_fold: int | None = None) -> Chains:
        return stack([learner.fit(penalty, without_fold) for learner in learners])

    def try_penalty(penalty: float) -> Calibration:
        by_fold = [chains(penalty, fold) for fold in range(folds)]
        return calibrate(tracks, by_fold, [learner.keyframes for learner in learners])

    tried = in_parallel(try_penalty, penalties, "Calibrating", progress)
    best = min(range(len(tried)), key=lambda i: tried[i].loss * CLEAR_GAIN**i)
    layer = tried[best].layer
    return Model(studied.actions, studied.poselets, chains(penalties[best]), layer, dictionary)

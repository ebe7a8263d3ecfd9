"""The paper's Table 2 and Figure 3b: what each part of the method is worth on trimmed clips."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from streamdet.evaluation.clips import SHARES, ClipOutcome, Evidence, sight_all
from streamdet.features.cells import Cells
from streamdet.keyframes.descriptor import PLAINLY_ABSENT
from streamdet.keyframes.learning import fits_a_chain
from streamdet.model import Model
from streamdet.poselets.bank import Sighting
from streamdet.progress import Progress, in_parallel, silent
from streamdet.training.dictionary import learn_dictionary
from streamdet.training.footage import Footage, observe_all
from streamdet.training.labels import BACKGROUND, Video
from streamdet.training.lessons import Lessons, prepare
from streamdet.training.recipe import Recipe
from streamdet.training.study import Study, study
from streamdet.training.trainer import PENALTIES, assemble

BASELINE_PENALTY = 10.0


class Variant(NamedTuple):
    method: str  # "words", "pooled", "unary" or "full"
    poselets: str
    keyframes: int = 0


Ablated = dict[Variant, ClipOutcome]


def ablate(
    rest: Sequence[Video], held_out: Sequence[Video], recipe: Recipe, progress: Progress
) -> tuple[Model, list[Ablated]]:
    """The model that `fit` gives, and how its variants name each held-out clip.

    They all share one set of poselets.
    """
    lessons = prepare(rest, recipe.keyframes, progress)
    with threadpool_limits(1):
        studied = study(lessons, replace(recipe, poselets="both"), progress)
        is_bag = np.arange(len(studied.poselets.names)) >= len(studied.poselets.templates)
        masks = {"templates": ~is_bag, "bags": is_bag, "both": np.ones_like(is_bag)}
        dictionary = learn_dictionary(lessons, recipe.seed, progress)
        model = assemble(studied.only(masks[recipe.poselets]), dictionary, recipe, progress)

        def learn(variant: Variant) -> Model:
            options = replace(recipe, keyframes=variant.keyframes)
            middle = PENALTIES[1:2]  # cross-validating C for each would take three times as long
            part = studied.only(masks[variant.poselets])
            return assemble(part, dictionary, options, silent, middle, variant.method == "full")

        own = Variant("full", recipe.poselets, recipe.keyframes)
        chained = [Variant(m, kind, recipe.keyframes) for m in ("unary", "full") for kind in masks]
        chained += [own._replace(keyframes=count) for count in _keyframe_counts(studied)]
        chained = [variant for variant in dict.fromkeys(chained) if variant != own]
        models = dict(zip(chained, in_parallel(learn, chained, "Ablations", progress), strict=True))
        models[own] = model
        pooled = {kind: _pooled_baseline(studied.only(masks[kind])) for kind in masks}
        words = _words_baseline(lessons, studied)

    def try_clip(pair: tuple[Video, Footage]) -> Ablated:
        video, footage = pair
        if not video.is_clip:
            return {}
        action, duration = video.labels[0].action, footage.duration
        frames = list(sight_all(studied.poselets, footage.replay()))

        def by_share(name: Callable[[np.ndarray], str], rows: np.ndarray) -> ClipOutcome:
            seen = {share: rows[footage.views["time"] < share * duration] for share in SHARES}
            named = {share: name(part) if len(part) else BACKGROUND for share, part in seen.items()}
            return ClipOutcome(action, named)

        counts = _count_words(studied, list(footage.cells(range(len(footage.views)))))
        found = {Variant("words", "none"): by_share(words, counts)}
        activations = np.array([one.activations for sightings, _ in frames for one in sightings])
        for kind, mask in masks.items():
            found[Variant("pooled", kind)] = by_share(
                pooled[kind], activations.reshape(-1, len(mask))[:, mask]
            )
        for variant, chains in models.items():
            mask = masks[variant.poselets]
            masked = [
                ([Sighting(r, scores[mask], boxes[mask]) for r, scores, boxes in sightings], time)
                for sightings, time in frames
            ]
            found[variant] = Evidence(chains, masked).outcome(action, duration)
        return found

    pairs = list(zip(held_out, observe_all(held_out, progress), strict=True))
    return model, in_parallel(try_clip, pairs, "Evaluating", progress)


def _keyframe_counts(studied: Study) -> list[int]:
    """One to five, as far as every action has examples with room for them."""
    return [
        count
        for count in range(1, 6)
        if {t.action for t in studied.tracks if fits_a_chain(t.times, count)}
        >= set(range(len(studied.actions)))
    ]


def _pooled_baseline(studied: Study) -> Callable[[np.ndarray], str]:
    """Each poselet's highest activation in the whole clip."""
    acting = [track for track in studied.tracks if track.action >= 0]
    return _chi2_svm(
        lambda frames: np.maximum(frames.max(0) - PLAINLY_ABSENT, 0),
        [track.frames for track in acting],
        [studied.actions[track.action] for track in acting],
    )


def _words_baseline(lessons: Lessons, studied: Study) -> Callable[[np.ndarray], str]:
    """One histogram of visual words for the whole clip."""
    acting = [example for example in lessons.examples if example.action != BACKGROUND]
    return _chi2_svm(
        lambda counts: counts.sum(0) / counts.sum(),
        [_count_words(studied, list(example.cells(slice(None, None, 2)))) for example in acting],
        [example.action for example in acting],
    )


def _count_words(studied: Study, frames: Sequence[Cells]) -> np.ndarray:
    return np.array([studied.poselets.bags.count_words(cells) for cells in frames])


def _chi2_svm(
    pool: Callable[[np.ndarray], np.ndarray], clips: Sequence[np.ndarray], actions: Sequence[str]
) -> Callable[[np.ndarray], str]:
    """The paper's baselines' classifier, with the mean distance as the kernel's width."""
    if len(set(actions)) == 1:
        return lambda _: actions[0]
    known = np.array([pool(frames) for frames in clips], float)
    distances = additive_chi2_kernel(known)
    width = max(-distances.mean(), 1e-9)
    svm = SVC(C=BASELINE_PENALTY, kernel="precomputed").fit(np.exp(distances / width), actions)

    def name(frames: np.ndarray) -> str:
        likeness = np.exp(additive_chi2_kernel(pool(frames)[None].astype(float), known) / width)
        return str(svm.predict(likeness)[0])

    return name

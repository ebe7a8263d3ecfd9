"""The first half of training: learning poselets, and scoring every example with them."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, count, pairwise
from typing import NamedTuple

import numpy as np

from streamdet.keyframes.learning import Track
from streamdet.poselets.bags import Bags
from streamdet.poselets.bank import Poselets
from streamdet.poselets.discovery import discover
from streamdet.poselets.samples import Sample, Sketch, find_peaks, shown_in
from streamdet.poselets.selection import merit, select
from streamdet.poselets.structured import learn_directions
from streamdet.poselets.templates import Templates
from streamdet.poselets.whitening import Kind, Whitening, learn_whitening
from streamdet.progress import Progress, in_parallel
from streamdet.training.drawn import sketch_drawn
from streamdet.training.lessons import Lessons
from streamdet.training.recipe import Recipe
from streamdet.training.variations import AS_FILMED

SAMPLED_EXAMPLES, SAMPLED_BACKGROUND, SAMPLED_FRAMES = 24, 320, 14  # what poselets learn from
KEPT_TEMPLATES, TRIED_BAGS, KEPT_BAGS = 26, 8, 5  # for each action
PRESENT_ABOVE = 0.5  # deviations over a poselet's mean activation


class Study(NamedTuple):
    actions: tuple[str, ...]
    poselets: Poselets
    # A poselet scores the clips it was made from too highly, so these are scored out of fold.
    tracks: list[Track]

    def only(self, chosen: np.ndarray) -> "Study":
        """With the poselets that a mask picks."""
        tracks = [track._replace(frames=track.frames[:, chosen]) for track in self.tracks]
        return Study(self.actions, self.poselets.only(chosen), tracks)


def study(lessons: Lessons, recipe: Recipe, progress: Progress) -> Study:
    *without_fold, poselets = _learn_poselets(lessons, recipe, progress)
    actions, examples, labels, folds = lessons

    def activations(i: int) -> np.ndarray:
        scores: list[np.ndarray] = []
        for before, cells in pairwise([None, *examples[i].cells()]):
            scores.append(scores[-1] if cells is before else without_fold[folds[i]].match(cells)[0])
        return np.array(scores)

    raw = in_parallel(activations, range(len(examples)), "Scoring poselets", progress)
    acting = np.concatenate([raw[i] for i in np.flatnonzero(labels >= 0)])
    unit = acting.std(0) + np.float32(1e-4)
    zero = acting.mean(0) + PRESENT_ABOVE * unit
    tracks = [
        Track(
            labels[i], folds[i], example.times, (raw[i] - zero) / unit, example.motion, example.span
        )
        for i, example in enumerate(examples)
    ]
    is_decoy = np.array([example.variation.is_decoy for example in examples])
    judges = slice(len(poselets.templates) or None)  # so that adding bags changes no other figure
    sound = ~(is_decoy & _pass_for_actions(tracks, labels, judges))
    return Study(actions, poselets.rescaled(zero, unit), list(compress(tracks, sound)))


def _pass_for_actions(tracks: Sequence[Track], labels: np.ndarray, judges: slice) -> np.ndarray:
    """Which tracks look like an action's own examples, as a turned swipe up is a swipe left."""
    peaks = np.array([track.frames[:, judges].max(0) for track in tracks])
    passes = np.zeros(len(tracks), bool)
    for action in range(labels.max() + 1):
        own = labels == action
        telling = (peaks[own].mean(0) - peaks.mean(0)).clip(0)
        passes |= peaks @ telling > np.percentile(peaks[own] @ telling, 10)
    return passes


def _learn_poselets(lessons: Lessons, recipe: Recipe, progress: Progress) -> list[Poselets]:
    """Without each fold in turn, and last with all of them."""
    rng = np.random.default_rng(recipe.seed)
    samples, folds = _samples(lessons, rng), lessons.folds.max() + 1
    frames = [cells for sample in samples for cells in sample.frames]
    whitening = learn_whitening(Templates.empty(), frames, rng)
    found, drawn = discover(samples, whitening, rng, progress), _drawn(lessons, recipe)

    names: list[str] = []
    templates, bags = [Templates.empty()] * (folds + 1), [Bags.empty()] * (folds + 1)
    if recipe.poselets != "bags":
        kept, templates = _learn(drawn + found, samples, whitening, KEPT_TEMPLATES, folds, progress)
        names += _names(kept, lessons.actions, "", names)
    if recipe.poselets != "templates":
        tried = [s for a in range(len(lessons.actions)) for s in _of(a, found)[:TRIED_BAGS]]
        words = learn_whitening(Bags.for_frames(frames, rng), frames, rng)
        kept, bags = _learn(drawn + tried, samples, words, KEPT_BAGS, folds, progress)
        names += _names(kept, lessons.actions, " (bag)", names)
    return [Poselets(tuple(names), *kinds) for kinds in zip(templates, bags, strict=True)]


def _of(action: int, sketches: Sequence[Sketch]) -> list[Sketch]:
    return [sketch for sketch in sketches if action in sketch.actions]


def _samples(lessons: Lessons, rng: np.random.Generator) -> list[Sample]:
    _, examples, labels, folds = lessons
    samples = []
    for label in np.unique(labels).tolist():
        most = SAMPLED_EXAMPLES if label >= 0 else SAMPLED_BACKGROUND
        own = np.flatnonzero(labels == label)
        # Videos count alike, or a long one would crowd out the short ones.
        lengths = Counter(examples[i].footage for i in own)
        chances = 1 / np.array([lengths[examples[i].footage] for i in own])
        for i in rng.choice(own, min(most, len(own)), False, chances / chances.sum()):
            spread = np.linspace(0, len(examples[i].indices), SAMPLED_FRAMES + 2)[1:-1]
            frames = list(examples[i].cells(np.unique(spread.astype(int))))
            samples.append(Sample(label, folds[i], frames))
    return samples


def _drawn(lessons: Lessons, recipe: Recipe) -> list[Sketch]:
    filmed = np.array([example.variation == AS_FILMED for example in lessons.examples])
    examples = [lessons.examples[i] for i in np.flatnonzero(filmed)]
    return sketch_drawn(recipe.boxes, examples, lessons.labels[filmed], lessons.folds[filmed])


def _learn(
    sketches: Sequence[Sketch],
    samples: Sequence[Sample],
    whitening: Whitening[Kind],
    keep: int,
    folds: int,
    progress: Progress,
) -> tuple[list[Sketch], list[Kind]]:
    """All the drawn poselets, and the discovered ones that do best out of fold."""
    directions = learn_directions(sketches, samples, whitening, folds, progress)
    either_way = np.array([sketch.either_way for sketch in sketches])
    by_fold = [whitening.poselets(each, either_way) for each in directions]
    peaks = in_parallel(
        lambda s: find_peaks(by_fold[s.fold], s).scores, samples, "Choosing poselets", progress
    )
    own = shown_in(sketches, samples)
    drawn = np.array([sketch.drawn for sketch in sketches])
    found: np.ndarray = np.flatnonzero(~drawn)
    merits = merit(np.array(peaks), own, own)[found]
    actions = np.array([min(sketches[i].actions) for i in found])
    best = found[select(merits, directions[-1, found], actions, keep)]
    kept = np.concatenate([np.flatnonzero(drawn), best])
    return [sketches[i] for i in kept], [poselets.only(kept) for poselets in by_fold]


def _names(
    sketches: Sequence[Sketch], actions: Sequence[str], suffix: str, taken: Sequence[str]
) -> list[str]:
    """A discovered poselet is named after its action and its rank there."""
    names: list[str] = []
    for sketch in sketches:
        stem = sketch.name or actions[min(sketch.actions)]
        numbered = (f"{stem}-{rank}{suffix}" for rank in count(1))
        choices = chain([stem + suffix] if sketch.drawn else [], numbered)
        names.append(next(name for name in choices if name not in names and name not in taken))
    return names

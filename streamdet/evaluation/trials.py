"""All that `evaluate` learns of each video: what a model detects, and what it proposes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from streamdet.evaluation.figures import Figures, Outcome, summarise
from streamdet.evaluation.proposals import Proposed, recall_figures, try_dictionary
from streamdet.evaluation.protocol import cross_validate, try_model
from streamdet.model import Model
from streamdet.progress import Progress
from streamdet.training.labels import Video
from streamdet.training.recipe import Recipe

if TYPE_CHECKING:
    from streamdet.evaluation.ablations import Ablated


class Trial(NamedTuple):
    outcome: Outcome
    proposed: Proposed | None  # of an untrimmed video
    ablated: "Ablated"


def trials_of(
    model: Model, videos: Sequence[Video], progress: Progress, sensitivity: float
) -> list[Trial]:
    outcomes = try_model(model, videos, progress, sensitivity)
    untrimmed = [video for video in videos if not video.is_clip]
    proposed = {one.video: one for one in try_dictionary(model.dictionary, untrimmed, progress)}
    return [
        Trial(one, proposed.get(video), {}) for video, one in zip(videos, outcomes, strict=True)
    ]


def cross_validated(
    videos: Sequence[Video],
    recipe: Recipe,
    progress: Progress,
    sensitivity: float,
    with_ablations: bool,
) -> list[Trial]:
    # Scoring a given model does without these, and without the second that they take to import.
    from streamdet.evaluation.ablations import ablate
    from streamdet.training.trainer import fit

    def trial(rest: list[Video], held_out: list[Video]) -> list[Trial]:
        if with_ablations and any(video.is_clip for video in held_out):
            model, ablated = ablate(rest, held_out, recipe, progress)
        else:
            model, ablated = fit(rest, recipe, progress), [{} for _ in held_out]
        trials = trials_of(model, held_out, progress, sensitivity)
        return [one._replace(ablated=each) for one, each in zip(trials, ablated, strict=True)]

    return cross_validate(videos, trial, progress)


def figures_of(trials: Sequence[Trial]) -> Figures:
    figures = summarise([trial.outcome for trial in trials])
    if recalls := recall_figures([trial.proposed for trial in trials if trial.proposed]):
        figures["proposals"] = recalls
    return figures

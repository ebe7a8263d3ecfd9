"""Which model is tried on which videos."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from streamdet.errors import StreamdetError
from streamdet.evaluation.clips import Evidence, sight_all
from streamdet.evaluation.figures import Outcome
from streamdet.evaluation.streams import play
from streamdet.model import Model
from streamdet.progress import Progress, in_parallel
from streamdet.recogniser import USUAL_SENSITIVITY, Recogniser
from streamdet.training.footage import Footage, observe_all
from streamdet.training.labels import Video
from streamdet.training.lessons import check_enough

MOST_FOLDS = 10

Found = TypeVar("Found")


def try_model(
    model: Model,
    videos: Sequence[Video],
    progress: Progress,
    sensitivity: float = USUAL_SENSITIVITY,
) -> list[Outcome]:
    def try_video(pair: tuple[Video, Footage]) -> Outcome:
        video, footage = pair
        frames = sight_all(model.poselets, footage.replay())
        if video.is_clip:
            return Evidence(model, frames).outcome(video.labels[0].action, footage.duration)
        return play(Recogniser(model, sensitivity), video, frames, footage.duration)

    pairs = list(zip(videos, observe_all(videos, progress), strict=True))
    return in_parallel(try_video, pairs, "Evaluating", progress)


def cross_validate(
    videos: Sequence[Video],
    trial: Callable[[list[Video], list[Video]], Sequence[Found]],
    progress: Progress,
    most_folds: int = MOST_FOLDS,
) -> list[Found]:
    """Leave one group out, or with more groups than `most_folds`, an even share of them.

    `trial` learns from its first videos and says what it found in each of its second.
    """
    check_enough(videos)
    folds = _split_by_group(videos, most_folds)
    if len(folds) < 2:
        raise StreamdetError("cross-validation needs two groups or more; add one, or give --model")
    observe_all(videos, progress)  # a bad video is refused before the long work
    found: dict[Video, Found] = {}
    for held_out in progress(folds, desc="Cross-validating", total=len(folds)):
        rest = [video for video in videos if video not in held_out]
        try:
            found.update(zip(held_out, trial(rest, held_out), strict=True))
        except StreamdetError as error:
            raise StreamdetError(f"with group {held_out[0].group} left out, {error}") from None
    return [found[video] for video in videos]


def _split_by_group(videos: Sequence[Video], most: int) -> list[list[Video]]:
    """Groups are dealt out in order of their actions, so that folds hold a like mix."""
    by_action = sorted(videos, key=lambda v: (not v.labels, [one.action for one in v.labels[:1]]))
    groups = list(dict.fromkeys(video.group for video in by_action))
    dealt = [set(groups[fold::most]) for fold in range(min(most, len(groups)))]
    return [[video for video in videos if video.group in fold] for fold in dealt]

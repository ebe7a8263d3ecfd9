"""Print the accuracy figures of docs/measurements.md and of the model cards.

    python tools/measure.py DATA_FOLDER [clips|handful|interactions|gestures|falls|gait]...

Every figure is from videos whose group no step of training saw.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import build_models
import click
import cv2
import numpy as np
import perturbations
from build_models import as_background, read
from perturbations import Perturbation

from streamdet.cli.options import progress_bar
from streamdet.evaluation.clips import Evidence, sight_all
from streamdet.evaluation.detections import hits
from streamdet.evaluation.figures import Outcome, summarise
from streamdet.evaluation.protocol import try_model
from streamdet.evaluation.streams import StreamOutcome, play
from streamdet.features.observer import Observer
from streamdet.model import Model
from streamdet.progress import in_parallel
from streamdet.recogniser import Recogniser
from streamdet.training.footage import observe_all
from streamdet.training.labels import Video, read_data
from streamdet.training.recipe import Recipe
from streamdet.training.trainer import fit

Tests = dict[str, tuple[list[Video], Perturbation | None]]
Measured = Iterator[tuple[str, list[Outcome]]]


def clips(data: Path, seed: int) -> Measured:
    set1 = read(data, "ut-set1")
    dropped = set1, perturbations.half_dropped
    yield from in_folds(set1, {"set 1": (set1, None), "half dropped": dropped}, 10, seed)
    model = fit(set1, Recipe(seed), progress_bar)
    yield "set 1 to set 2", try_model(model, read(data, "ut-set2"), progress_bar)


def handful(data: Path, seed: int) -> Measured:
    """The gestures' clips alone, with no negatives."""
    people = read(data, "gestures")
    tests: Tests = {"clips": (people, None), "live": (as_streams(people), None)}
    yield from in_folds(people, tests, 2, seed)
    model = fit(people, Recipe(seed), progress_bar)
    for name, (videos, _) in _negatives(data).items():
        yield name, try_model(model, videos, progress_bar)


def interactions(data: Path, seed: int) -> Measured:
    streams = read(data, "ut-streams")
    idle = [v for v in read_data([data / "ut-set1/labels-with-idle.csv"]) if not v.labels]
    tests: Tests = {
        "ut-streams": (streams, None),
        "half size": (streams, perturbations.resized(0.5)),
        "double size": (streams, perturbations.resized(2)),
        "10 fps": (streams, perturbations.at_10_fps),
        "cluttered": (streams, perturbations.cluttered(data / "background/room.mp4")),
        **{name: (read(data, name), None) for name in ("ut-pairs", "ut-set1", "ut-set2")},
        "idle": (idle, None),
    }
    return in_folds(build_models.interactions(data), tests | _negatives(data), 5, seed)


def gestures(data: Path, seed: int) -> Measured:
    training, people = build_models.gestures(data), read(data, "gestures")
    waves = as_streams([video for video in people if video.labels[0].action == "wave"])
    tests: Tests = {
        "clips": (people, None),
        "live": (as_streams(people), None),
        "seated wave": (waves, perturbations.seated),
        "rendered": ([video for video in training if video.group.startswith("rendered")], None),
    }
    return in_folds(training, tests | _negatives(data), 2, seed)


def falls(data: Path, seed: int) -> Measured:
    return in_folds(videos := read(data, "falls"), {"falls": (videos, None)}, 5, seed)


def gait(data: Path, seed: int) -> Measured:
    return in_folds(videos := read(data, "gait"), {"gait": (videos, None)}, 4, seed)


def _negatives(data: Path) -> Tests:
    return {
        "background": (read(data, "background"), None),
        "gait": (as_background(read(data, "gait")), None),
        "daily activities": ([video for video in read(data, "falls") if not video.labels], None),
    }


def as_streams(videos: Sequence[Video]) -> list[Video]:
    """Trimmed clips with an end time, so that they go through detection."""
    return [
        replace(video, rows=(replace(video.labels[0], end=footage.duration),))
        for video, footage in zip(videos, observe_all(videos, progress_bar), strict=True)
    ]


def in_folds(training: Sequence[Video], tests: Tests, folds: int, seed: int) -> Measured:
    groups = list(dict.fromkeys(video.group for videos, _ in tests.values() for video in videos))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for fold in range(folds):
        held_out = set(groups[fold::folds])
        model = fit([v for v in training if v.group not in held_out], Recipe(seed), progress_bar)
        for name, (videos, perturb) in tests.items():
            unseen = [video for video in videos if video.group in held_out]
            if perturb is None:
                outcomes[name] += try_model(model, unseen, progress_bar)
            else:
                trial = partial(_try_perturbed, model, perturb)
                outcomes[name] += in_parallel(trial, unseen, name, progress_bar)
    yield from outcomes.items()


def _try_perturbed(model: Model, perturb: Perturbation, video: Video) -> Outcome:
    (footage,), observer = observe_all([video], progress_bar), Observer()
    video, frames = perturb(video)
    seen = sight_all(model.poselets, ((observer.update(*frame), frame[1]) for frame in frames))
    if video.is_clip:
        return Evidence(model, seen).outcome(video.labels[0].action, footage.duration)
    return play(Recogniser(model), video, seen, footage.duration)


def _timing(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Of the hits, the shares whose messages came in time."""
    met = defaultdict(list)
    for stream in (outcome for outcome in outcomes if isinstance(outcome, StreamOutcome)):
        for id, label in hits(stream).items():
            start, end = label.span(stream.duration)
            times = {event.phase: event.time for event in stream.events if event.id == id}
            met["first_within_1_s_of_start"].append(min(times.values()) <= start + 1)
            met["confirmed_before_end"].append(times["confirmed"] <= end)
            met["ended_by_1_s_after_end"].append(times["ended"] <= end + 1)
    return {name: round(float(np.mean(each)), 3) for name, each in met.items()}


PARTS: dict[str, Callable[[Path, int], Measured]] = {
    part.__name__: part for part in (clips, handful, interactions, gestures, falls, gait)
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=0)
def main(data: Path, parts: tuple[str, ...], seed: int) -> None:
    cv2.setNumThreads(1)
    for part in parts or PARTS:
        for name, outcomes in PARTS[part](data, seed):
            figures = summarise(outcomes) | _timing(outcomes)
            print(json.dumps({"part": part, "test": name, "seed": seed} | figures), flush=True)


if __name__ == "__main__":
    main()

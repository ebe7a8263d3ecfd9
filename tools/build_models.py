"""Rebuild the shipped models, or measure them on groups that their training did not see.

    python tools/build_models.py DATA_FOLDER [--measure] [--only NAME]

DATA_FOLDER holds the data sets that the model cards name, each in a folder with its labels.csv.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import cv2
import platformdirs

from streamdet.cli.learning import progress_bar
from streamdet.demo.motions import MOTIONS
from streamdet.demo.scene import DEMO_GESTURES, DEMO_SEED, record
from streamdet.evaluation.protocol import Outcome, summarise, try_model
from streamdet.model import SHIPPED, Model
from streamdet.training.footage import observe_all
from streamdet.training.labels import Label, Video, read_data
from streamdet.training.trainer import fit

MODELS = Path(__file__).parent.parent / "models"
RENDERED_SCENES = 18

Sets = dict[str, list[Video]]


def interactions(data: Path) -> tuple[Sets, Sets, int]:
    """What it is trained on, what it is measured on, and in how many folds."""
    set1 = read_data([data / "ut-set1/labels-with-idle.csv"])
    training = {
        "ut-set1": [video for video in set1 if video.labels],
        "ut-set2": _read(data, "ut-set2"),
        "ut-set1 idle": [video for video in set1 if not video.labels],
        **_negatives(data),
    }
    return training, training | {name: _read(data, name) for name in ("ut-streams", "ut-pairs")}, 5


def gestures(data: Path) -> tuple[Sets, Sets, int]:
    training = {"gestures": _read(data, "gestures"), "rendered": _rendered(), **_negatives(data)}
    streamed = [
        replace(video, rows=(replace(video.labels[0], end=footage.duration),))
        for video, footage in zip(
            training["gestures"],
            observe_all(training["gestures"], progress_bar),
            strict=True,
        )
    ]
    return training, training | {"gestures, streamed": streamed}, 2


def _read(data: Path, name: str) -> list[Video]:
    return read_data([data / name / "labels.csv"])


def _negatives(data: Path) -> Sets:
    """A fifth of the gait videos: they are much alike, and would outweigh all the rest."""
    return {
        "background": _read(data, "background"),
        "gait": [replace(video, rows=()) for video in _read(data, "gait")[::5]],
        "daily activities": [video for video in _read(data, "falls") if not video.labels],
    }


def _rendered() -> list[Video]:
    folder = platformdirs.user_cache_path("streamdet") / "rendered"
    folder.mkdir(parents=True, exist_ok=True)
    names = [*MOTIONS, "fidget"]
    videos = []
    seeds = range(DEMO_SEED + 1, DEMO_SEED + 1 + RENDERED_SCENES)
    for seed in progress_bar(seeds, desc="Rendering", total=len(seeds)):
        motions = names[seed % len(names) :] + names[: seed % len(names)]
        spans = record(path := folder / f"{seed}.avi", motions, seed)
        labels = tuple(
            Label(name, *span, None, path.name)
            for name, span in zip(motions, spans, strict=True)
            if name in DEMO_GESTURES
        )
        videos.append(Video(path, f"rendered{seed}", labels))
    return videos


def train(videos: Sequence[Video]) -> Model:
    return fit(videos, 0, progress_bar)


def measure(training: Sets, tests: Sets, folds: int) -> None:
    groups = dict.fromkeys(video.group for videos in tests.values() for video in videos)
    outcomes: dict[str, list[Outcome]] = {name: [] for name in tests}
    for fold in range(folds):
        held_out = set(list(groups)[fold::folds])
        model = train(
            [v for videos in training.values() for v in videos if v.group not in held_out]
        )
        for name, videos in tests.items():
            unseen = [video for video in videos if video.group in held_out]
            outcomes[name] += try_model(model, unseen, progress_bar)
    for name, found in outcomes.items():
        print(name, json.dumps(summarise(found)), flush=True)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--measure", "measuring", is_flag=True, help="Print the cards' figures instead.")
@click.option("--only", type=click.Choice(SHIPPED))
def main(data: Path, measuring: bool, only: str | None) -> None:
    cv2.setNumThreads(1)
    for recipe in (interactions, gestures):
        if only in (None, recipe.__name__):
            print(f"# {recipe.__name__}", flush=True)
            training, tests, folds = recipe(data)
            if measuring:
                measure(training, tests, folds)
            else:
                model = train([video for videos in training.values() for video in videos])
                model.save(MODELS / f"{recipe.__name__}.npz")


if __name__ == "__main__":
    main()

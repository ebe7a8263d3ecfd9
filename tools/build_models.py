"""Rebuild the shipped models.

    python tools/build_models.py DATA_FOLDER [--only NAME]

DATA_FOLDER holds the data sets that the model cards name, each in a folder with its labels.csv.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import cv2
import platformdirs
from threadpoolctl import threadpool_limits

from streamdet.cli.options import progress_bar
from streamdet.demo.motions import MOTIONS
from streamdet.demo.scene import DEMO_GESTURES, DEMO_SEED, record
from streamdet.model import SHIPPED, Model
from streamdet.training.dictionary import learn_dictionary
from streamdet.training.labels import Label, Video, read_data
from streamdet.training.lessons import prepare
from streamdet.training.recipe import Recipe
from streamdet.training.trainer import fit

MODELS = Path(__file__).parent.parent / "models"
RENDERED_SCENES = 18


def interactions(data: Path) -> list[Video]:
    set1 = read_data([data / "ut-set1/labels-with-idle.csv"])
    return set1 + read(data, "ut-set2") + read(data, "ut-streams") + _negatives(data)


def gestures(data: Path) -> list[Video]:
    return read(data, "gestures") + _rendered() + _negatives(data)


def read(data: Path, name: str) -> list[Video]:
    return read_data([data / name / "labels.csv"])


def as_background(videos: Sequence[Video]) -> list[Video]:
    return [replace(video, rows=()) for video in videos]


def _negatives(data: Path) -> list[Video]:
    return as_background(read(data, "background") + read(data, "gait") + read(data, "falls"))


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


def build(videos: list[Video]) -> Model:
    """A fall is none of the actions but is worth a look, so it is no background for proposals."""
    recipe, unharmed = Recipe(), [v for v in videos if not v.path.name.startswith("fall-")]
    lessons = prepare(unharmed, recipe.keyframes, progress_bar)
    with threadpool_limits(1):
        dictionary = learn_dictionary(lessons, recipe.seed, progress_bar)
    return replace(fit(videos, recipe, progress_bar), dictionary=dictionary)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(SHIPPED))
def main(data: Path, only: str | None) -> None:
    cv2.setNumThreads(1)
    for videos in (interactions, gestures):
        if only in (None, videos.__name__):
            build(videos(data)).save(MODELS / f"{videos.__name__}.npz")


if __name__ == "__main__":
    main()

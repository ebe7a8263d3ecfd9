"""The long work that the page asks for. Each task runs as a `Job`, which alone imports it all."""

from collections.abc import Iterator
from pathlib import Path

from streamdet.model import Model
from streamdet.progress import Progress
from streamdet.studio.jobs import Report

MOST_SEGMENTS = 200


def train(folder: Path, boxes: Path | None, output: Path, progress: Progress) -> Iterator[Report]:
    """The model first, so that it goes live while it is being checked."""
    from streamdet.studio.checking import check
    from streamdet.training.drawn import read_boxes
    from streamdet.training.labels import read_data
    from streamdet.training.recipe import Recipe
    from streamdet.training.trainer import fit

    videos = read_data([folder])
    recipe = Recipe(boxes=read_boxes(boxes, videos) if boxes else ())
    model = fit(videos, recipe, progress)
    output.parent.mkdir(exist_ok=True)
    model.save(output)
    yield {"actions": model.actions}
    yield {"results": check(videos, recipe, progress)}


def propose(video: Path, model: str | Path | Model, progress: Progress) -> Iterator[Report]:
    from streamdet.proposals import search

    found = search.propose(video, model=model, top=MOST_SEGMENTS, progress=progress)
    yield {"segments": [{"start": s.start, "end": s.end, "score": s.score} for s in found]}

"""The command `propose`."""

import json
import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamdet.cli import options
from streamdet.cli.options import progress_bar
from streamdet.errors import StreamdetError

if TYPE_CHECKING:
    from streamdet.proposals.search import Segment

log = logging.getLogger(__name__)


@click.command()
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True)
@click.option(
    "--model", "name", default="interactions", help="A path, interactions (default) or gestures."
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="Keep the best N of all videos.")
@click.option(
    "--least-score",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Drop those that score less. From 0.5, a segment scores as an action.",
)
@click.option(
    "--learner",
    type=click.Choice(["induced", "independent"]),
    default="induced",
    show_default=True,
    help="Which of the model's dictionaries to score with.",
)
@click.option("--labels", type=Path, metavar="CSV", help="Write labels to fill in and train on.")
@click.option("--sheet", type=Path, metavar="PNG", help="Write a contact sheet.")
@click.option("--clips", type=Path, metavar="DIR", help="Write each segment as a video.")
@options.as_json
def propose(
    videos: tuple[str, ...],
    name: str,
    top: int | None,
    least_score: float,
    learner: str,
    labels: Path | None,
    sheet: Path | None,
    clips: Path | None,
    as_json: bool,
) -> None:
    """Rank the segments of recordings that are worth a look, best first."""
    import cv2

    from streamdet.model import load_model
    from streamdet.proposals import review, search

    cv2.setNumThreads(1)  # the second core decodes
    model = load_model(name)
    _check_outputs(labels, sheet, clips)
    segments: list[Segment] = []
    failed = False
    for video in search.distinct(videos):
        try:
            found = search.propose(
                video, model=model, top=top, least_score=least_score, learner=learner,
                progress=progress_bar,
            )  # fmt: skip
        except StreamdetError as error:
            log.error("%s", error)
            failed = True
        else:
            segments = search.best(segments + found, top)
    if labels and segments:  # first, lest a closed pipe lose the work
        review.write_labels(labels, segments)
    for segment in segments:
        record = asdict(segment) | {"score": round(segment.score, 6)}
        click.echo(json.dumps(record) if as_json else review.caption(segment))
    if segments:
        _write_pictures(segments, sheet, clips)
    elif not failed:
        reason = f"nothing scores {least_score:g} or more" if least_score else "nothing moves"
        log.info("no proposals: %s", reason)
    if failed:
        raise SystemExit(1)


def _check_outputs(labels: Path | None, sheet: Path | None, clips: Path | None) -> None:
    """Nothing is ever replaced: it may hold hours of the user's labelling."""
    from streamdet.training.labels import VIDEO_SUFFIXES

    if (
        clips
        and clips.is_dir()
        and any(p.suffix.lower() in VIDEO_SUFFIXES for p in clips.iterdir())
    ):
        raise StreamdetError(f"{clips} already holds videos; name a new folder for the clips")
    files = [(path, suffix) for path, suffix in ((labels, ".csv"), (sheet, ".png")) if path]
    for path, suffix in files:
        if os.path.lexists(path):
            raise StreamdetError(f"{path} exists and would be lost; move it, or name a new file")
        if path.suffix.lower() != suffix:
            raise StreamdetError(f"{path} has the wrong ending; name a {suffix} file")
    for folder in [path.parent for path, _ in files] + ([clips] if clips else []):
        options.make_folder(folder)


def _write_pictures(segments: list["Segment"], sheet: Path | None, clips: Path | None) -> None:
    from streamdet.proposals.review import write_clips

    logging.getLogger("streamdet.capture").setLevel(logging.ERROR)  # damage has been told of
    if sheet:
        from streamdet.proposals.contact_sheet import MOST_ROWS, write_contact_sheet

        write_contact_sheet(sheet, segments, progress_bar)
        if len(segments) > MOST_ROWS:
            log.info("%s shows the best %d of %d segments", sheet, MOST_ROWS, len(segments))
    if clips:
        write_clips(clips, segments, progress_bar)

"""The commands `train`, `classify` and `evaluate`."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from streamdet.cli import options
from streamdet.cli.options import progress_bar
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import printable

log = logging.getLogger(__name__)

_data = click.argument("data", metavar="DATA...", nargs=-1, required=True)


def _recipe(command: Callable[..., None]) -> Callable[..., None]:
    """The options of training."""
    for option in (
        click.option("--boxes", metavar="CSV", help="Named poselet boxes to learn from too."),
        click.option(
            "--poselets",
            type=click.Choice(["templates", "bags", "both"]),
            default="templates",
            show_default=True,
            help="The kind to use. Bags of words cost much more CPU.",
        ),
        click.option(
            "--keyframes", type=int, default=4, show_default=True, help="Of each action, 1 to 8."
        ),
        click.option("--seed", type=click.IntRange(0), default=0, help="Of random choices."),
    ):
        command = option(command)
    return command


@click.command()
@_data
@click.option("-o", "--output", type=Path, metavar="MODEL", required=True, help="File to write.")
@_recipe
def train(data: tuple[str, ...], output: Path, **recipe: Any) -> None:
    """Learn actions from labelled videos.

    DATA is a folder with one sub-folder of clips for each action (none/ holds negatives),
    or a CSV file with the columns video, action and optionally start, end, group, x1, y1, x2, y2.
    """
    from streamdet.training import trainer

    options.check_model_path(output)
    model = trainer.train(*data, **recipe, progress=progress_bar)
    model.save(output)
    click.echo(printable(f"Wrote {output}: {', '.join(model.actions)}"))


@click.command()
@click.argument("clips", metavar="CLIP...", nargs=-1, required=True)
@options.model
@click.option(
    "--observe",
    default=1.0,
    help="The share of each clip to use, from its start.",
)
@options.as_json
def classify(clips: tuple[str, ...], name: str, observe: float, as_json: bool) -> None:
    """Name the best action for each trimmed clip."""
    from tqdm import tqdm

    from streamdet.capture.decoder import Decoder
    from streamdet.capture.source import parse_source
    from streamdet.evaluation.clips import Evidence, sight_all
    from streamdet.model import load_model
    from streamdet.training.footage import watch

    if not 0 < observe <= 1:
        raise StreamdetError(f"--observe is {observe:g}; give a share above 0 and up to 1, as 0.5")
    model, failed = load_model(name), False
    for clip in progress_bar(clips, desc="Classifying", total=len(clips)):
        try:
            with Decoder(parse_source(Path(clip))) as decoder:
                evidence = Evidence(model, sight_all(model.poselets, watch(decoder, progress_bar)))
        except StreamdetError as error:
            log.error("%s", error)
            failed = True
            continue
        action, confidence = evidence.verdict(observe * decoder.duration)
        record = {"video": clip, "action": action, "confidence": round(confidence, 3)}
        tqdm.write(
            json.dumps(record) if as_json else printable(f"{clip}  {action}  {confidence:.0%}")
        )
    if failed:
        raise SystemExit(1)


@click.command()
@_data
@click.option("--model", "name", help="Score this model instead of cross-validating.")
@click.option("--report", type=Path, metavar="DIR", help="Write plots, ablations and timelines.")
@options.sensitivity
@options.as_json
@_recipe
def evaluate(
    data: tuple[str, ...],
    name: str | None,
    report: Path | None,
    sensitivity: float,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Score a model, or without one cross-validate by group. DATA is as for train."""
    from streamdet.evaluation.figures import as_lines
    from streamdet.evaluation.trials import cross_validated, figures_of, trials_of
    from streamdet.model import load_model
    from streamdet.training.labels import read_data
    from streamdet.training.recipe import Recipe

    source = click.get_current_context().get_parameter_source
    given = [key for key in recipe if key != "seed" and source(key) != ParameterSource.DEFAULT]
    if name is not None and given:
        raise click.UsageError(f"--{given[0]} is for training; leave it or --model out.")
    videos = read_data(data)
    model, chosen = None if name is None else load_model(name), Recipe.of(videos, **recipe)
    if report:
        options.make_folder(report)
    if model is None:
        method = (
            "Cross-validated by group: no step of training saw the videos that it is scored on."
        )
        trials = cross_validated(videos, chosen, progress_bar, sensitivity, bool(report))
    else:
        labelled = {label.action for video in videos for label in video.labels}
        if unknown := sorted(labelled.difference(model.actions)):
            log.warning("the model does not know %s; those count as missed", ", ".join(unknown))
        method = f"Scores of the model {name}, which say little if it was trained on these videos."
        trials = trials_of(model, videos, progress_bar, sensitivity)
    figures = figures_of(trials)
    click.echo(json.dumps(figures) if as_json else "\n".join(map(": ".join, as_lines(figures))))
    if report:
        from streamdet.evaluation.report import Report

        outcomes, ablated = [t.outcome for t in trials], [t.ablated for t in trials]
        Report(report, method).write(figures, outcomes, ablated, progress_bar)
        log.info("wrote %s", report / "report.html")

"""The commands `train`, `classify` and `evaluate`."""

import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path

import click

from streamdet.errors import StreamdetError
from streamdet.outputs.lines import printable
from streamdet.progress import Item

log = logging.getLogger(__name__)

_data = click.argument("data", metavar="DATA...", nargs=-1, required=True)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
_seed = click.option(
    "--seed", type=click.IntRange(0), default=0, help="Of training's random choices."
)

_FIGURES = {
    "clips": "Trimmed clips: {}",
    "accuracy": "  right from the whole clip: {:.1%}",
    "accuracy_half": "  right from its first half: {:.1%}",
    "seconds": "Untrimmed video: {:.0f} s",
    "labels": "  labelled actions: {}",
    "recall": "  recall: {:.1%}",
    "precision": "  precision: {:.1%}",
    "false_alarms": "  false alarms: {}",
    "false_alarms_per_hour": "  false alarms an hour: {:.1f}",
    "withdrawn": "  early events withdrawn: {}",
    "median_earliness": "  median earliness: {:.2f}",
    "early_precision": "  early precision: {:.1%}",
}


@click.command()
@_data
@click.option("-o", "--output", type=Path, metavar="MODEL", required=True, help="File to write.")
@_seed
def train(data: tuple[str, ...], output: Path, seed: int) -> None:
    """Learn actions from labelled videos.

    DATA is a folder with one sub-folder of clips for each action (none/ holds negatives),
    or a CSV file with the columns video, action and optionally start, end, group, x1, y1, x2, y2.
    """
    from streamdet.training import trainer

    _check_output(output)
    model = trainer.train(*data, seed=seed, progress=progress_bar)
    model.save(output)
    click.echo(printable(f"Wrote {output}: {', '.join(model.actions)}"))


@click.command()
@click.argument("clips", metavar="CLIP...", nargs=-1, required=True)
@click.option("--model", "name", required=True, help="A path, interactions or gestures.")
@click.option(
    "--observe",
    default=1.0,
    help="The share of each clip to use, from its start.",
)
@_json
def classify(clips: tuple[str, ...], name: str, observe: float, as_json: bool) -> None:
    """Name the best action for each trimmed clip."""
    from tqdm import tqdm

    from streamdet.capture.decoder import Decoder
    from streamdet.capture.source import parse_source
    from streamdet.evaluation.clips import Evidence
    from streamdet.model import load_model
    from streamdet.training.footage import watch

    if not 0 < observe <= 1:
        raise StreamdetError(f"--observe is {observe:g}; give a share above 0 and up to 1, as 0.5")
    model, failed = load_model(name), False
    for clip in progress_bar(clips, desc="Classifying", total=len(clips)):
        try:
            with Decoder(parse_source(Path(clip))) as decoder:
                evidence = Evidence(model, watch(decoder, progress_bar))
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
@_seed
@_json
def evaluate(data: tuple[str, ...], name: str | None, seed: int, as_json: bool) -> None:
    """Score a model, or without one cross-validate by group. DATA is as for train."""
    from streamdet.evaluation.protocol import cross_validate, summarise, try_model
    from streamdet.model import load_model
    from streamdet.training.labels import read_data

    videos = read_data(data)
    if name is None:
        figures = summarise(cross_validate(videos, seed, progress_bar))
    else:
        model = load_model(name)
        labelled = {label.action for video in videos for label in video.labels}
        if unknown := sorted(labelled.difference(model.actions)):
            log.warning("the model does not know %s; those count as missed", ", ".join(unknown))
        figures = summarise(try_model(model, videos, progress_bar))
    if as_json:
        click.echo(json.dumps(figures))
    else:
        for key, line in _FIGURES.items():
            if figures.get(key) is not None:
                click.echo(line.format(figures[key]))


def progress_bar(steps: Iterable[Item], /, *, desc: str, total: int) -> Iterable[Item]:
    """On a terminal only, so that logs and errors stay one line each."""
    from tqdm import tqdm

    return tqdm(steps, desc=desc, total=total, disable=None, leave=False)


def _check_output(path: Path) -> None:
    """Before the long work, and so that a slip of the hand replaces no labels or footage."""
    from streamdet.training.labels import VIDEO_SUFFIXES

    if path.is_dir() or path.suffix.lower() in {".csv", *VIDEO_SUFFIXES}:
        raise StreamdetError(f"{path} is no place for a model; name a file such as model.npz")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise StreamdetError(f"cannot write in {path.parent}; create the folder, or choose another")

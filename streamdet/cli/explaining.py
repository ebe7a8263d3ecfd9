"""The commands `explain` and `name`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamdet.cli import options
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import printable

if TYPE_CHECKING:
    from streamdet.explanation.stories import Story


@click.command()
@click.argument("video", type=Path)
@options.model
@click.option(
    "-o", "--output", "folder", type=Path, metavar="DIR", required=True, help="Folder to write in."
)
@options.sensitivity
@options.as_json
def explain(video: Path, name: str, folder: Path, sensitivity: float, as_json: bool) -> None:
    """Draw a storyboard of each event in a video, and tell its action script."""
    from streamdet.capture.decoder import Decoder
    from streamdet.capture.source import parse_source
    from streamdet.explanation.portraits import draw_sheets
    from streamdet.explanation.script import as_data, script
    from streamdet.explanation.stories import find_stories
    from streamdet.explanation.storyboard import draw_storyboard, with_images
    from streamdet.files import write_text
    from streamdet.model import load_model
    from streamdet.recogniser import Recogniser
    from streamdet.training.footage import watch

    model, source = load_model(name), parse_source(video)
    with Decoder(source) as decoder:
        options.make_folder(folder)
        stories = find_stories(Recogniser(model, sensitivity), watch(decoder, options.progress_bar))
    pictures = [f"{video.stem}-{n + 1}.png" for n in range(len(stories))]
    with Decoder(source) as decoder:
        drawn = with_images([story.explanation for story in stories], decoder.frames())
        for i, images in options.progress_bar(drawn, desc="Drawing", total=len(stories)):
            draw_storyboard(
                folder / pictures[i], _title(stories[i]), stories[i].explanation, images
            )
    draw_sheets(folder, model.poselets)

    records, lines = [], []
    for story, picture in zip(stories, pictures, strict=True):
        event, explanation = story
        sentences = script(explanation)
        span = {key: event and getattr(event, key) for key in ("start", "end", "confidence")}
        head = {"video": str(video), "action": explanation.action, "detected": bool(event), **span}
        records.append(head | {"picture": picture, "script": sentences} | as_data(explanation))
        lines += [f"{_title(story)} ({picture})", *(f"  {sentence}" for sentence in sentences)]
    words = "".join(printable(line) + "\n" for line in lines or ["Nothing moves for long enough."])
    write_text(folder / f"{video.stem}-script.txt", words)
    write_text(folder / f"{video.stem}-events.json", json.dumps(records, indent=1))
    click.echo("".join(json.dumps(r) + "\n" for r in records) if as_json else words, nl=False)


def _title(story: "Story") -> str:
    if (event := story.event) is None:
        return f"No event. The nearest is {story.explanation.action}"
    return f"{event.action}, {event.confidence:.0%}, from {event.start:.1f} to {event.end:.1f} s"


@click.command("name")
@click.argument("pairs", metavar="[OLD NEW]...", nargs=-1)
@options.model
@click.option(
    "-o", "--output", type=Path, metavar="MODEL", help="File to write, if not the model's own."
)
def name_poselets(pairs: tuple[str, ...], name: str, output: Path | None) -> None:
    """Give poselets names of your own, or without any, list the names that they have."""
    from streamdet.model import SHIPPED, load_model

    model = load_model(name)
    if not pairs:
        click.echo("\n".join(map(printable, model.poselets.names)))
        return
    if len(pairs) % 2:
        raise click.UsageError("Give a new name after each old one.")
    if output is None and name in SHIPPED:
        raise StreamdetError(f"{name} is shipped and stays as it is; add -o FILE for a named copy")
    options.check_model_path(output := output or Path(name))
    poselets = model.poselets.renamed(dict(zip(pairs[::2], pairs[1::2], strict=True)))
    replace(model, poselets=poselets).save(output)
    click.echo(printable(f"Wrote {output}"))

"""The commands `run` and `listen`."""

import logging
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import click

from streamdet.cli import options
from streamdet.cli.serving import serve
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import JsonLines, PlainLines
from streamdet.outputs.messages import DEFAULT_ENDPOINT, Output

log = logging.getLogger(__name__)

_ZONE = "[CAMERA=]X,Y,X,Y,..."


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--model",
    help="A path, interactions or gestures.  [default: gestures for a webcam, else interactions]",
)
@click.option(
    "--publish", metavar="ENDPOINT", help=f"Where to publish.  [default: {DEFAULT_ENDPOINT}]"
)
@click.option("--no-publish", is_flag=True, help="Open no socket.")
@click.option("--jsonl", metavar="PATH|-", help="Append every message to a file, or print it.")
@click.option(
    "--rate",
    type=click.FloatRange(5, 1000),
    default=15,
    show_default=True,
    help="Frames to analyse for each second of video.",
)
@options.sensitivity
@click.option("--watch", metavar=_ZONE, multiple=True, help="Heed only motion inside this polygon.")
@click.option(
    "--ignore", metavar=_ZONE, multiple=True, help="Pass over motion inside this polygon."
)
@click.option("--realtime", is_flag=True, help="Play files at their own speed, like a camera.")
@click.option("--loop", is_flag=True, help="Start files again at their end.")
@click.option("--show", is_flag=True, help="Open a window with boxes, probabilities and keyframes.")
def run(
    sources: tuple[str, ...],
    model: str | None,
    publish: str | None,
    no_publish: bool,
    jsonl: str | None,
    rate: float,
    sensitivity: float,
    watch: tuple[str, ...],
    ignore: tuple[str, ...],
    realtime: bool,
    loop: bool,
    show: bool,
) -> None:
    """Detect actions and publish them.

    SOURCE is a webcam index or device, an rtsp(s):// or http(s):// URL, or a file.
    NAME=SOURCE names the camera. A zone is a polygon's corners in pixels, or two of a rectangle's.
    """
    from streamdet.capture.source import parse_sources
    from streamdet.outputs.publisher import Publisher
    from streamdet.site.service import Service
    from streamdet.site.settings import CameraSettings
    from streamdet.site.window import Windows, has_display

    if publish and no_publish:
        raise click.UsageError("Give --publish or --no-publish, not both.")
    parsed = parse_sources(sources)
    watched, ignored = (_zones(texts, [s.name for s in parsed]) for texts in (watch, ignore))
    cameras = [
        CameraSettings(source, model, sensitivity, inside, outside, rate, realtime, loop)
        for source, inside, outside in zip(parsed, watched, ignored, strict=True)
    ]
    if show and not has_display():
        raise StreamdetError("there is no display for --show; leave it out")
    with ExitStack() as stack:
        outputs: list[Output] = []
        if not no_publish:
            outputs.append(stack.enter_context(Publisher(publish or DEFAULT_ENDPOINT)).send)
        outputs.append(JsonLines(sys.stdout) if jsonl == "-" else PlainLines(sys.stdout))
        if jsonl not in (None, "-"):
            outputs.append(JsonLines(stack.enter_context(_open_log(Path(jsonl)))))
        serve(Service(cameras, outputs), Windows() if show else None)


@click.command()
@click.argument("endpoints", metavar="[ENDPOINT...]", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print every message, one object a line.")
@click.option("--until-stopped", is_flag=True, help="Exit once every camera heard has stopped.")
def listen(endpoints: tuple[str, ...], as_json: bool, until_stopped: bool) -> None:
    """Print what one or more detectors publish."""
    from streamdet.outputs.subscriber import Subscriber

    show = JsonLines(sys.stdout) if as_json else PlainLines(sys.stdout)
    running = set()
    with Subscriber(*endpoints) as subscriber:
        log.info("listening to %s", ", ".join(endpoints or [DEFAULT_ENDPOINT]))
        for message in subscriber:
            show(message)
            running.add(camera := (message["run"], message["camera"]))
            if message.get("state") == "stopped":
                running.remove(camera)
            if until_stopped and not running:
                break


def _zones(texts: Sequence[str], cameras: Sequence[str]) -> list[list[list[tuple[float, float]]]]:
    """Each camera's polygons. One that names no camera is for all of them."""
    zones: dict[str, list[list[tuple[float, float]]]] = {camera: [] for camera in cameras}
    for text in texts:
        camera, _, numbers = text.rpartition("=")
        if camera and camera not in zones:
            raise StreamdetError(f"a zone names {camera!r}; the cameras are {', '.join(cameras)}")
        try:
            values = [float(number) for number in re.findall(r"[^\s,;()]+", numbers)]
            corners = list(zip(values[::2], values[1::2], strict=True))
        except ValueError:
            raise StreamdetError(
                f"the zone {text!r} is not pairs of numbers; write it like 0,0,320,0,160,240"
            ) from None
        if len(corners) == 2:
            (x1, y1), (x2, y2) = corners
            corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
        for name in [camera] if camera else cameras:
            zones[name].append(corners)
    return list(zones.values())


def _open_log(path: Path) -> TextIO:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(1) not in (b"", b"{"):
                raise StreamdetError(
                    f"{path} holds something else than JSON lines; name a new file"
                )
    return path.open("a", encoding="utf-8")

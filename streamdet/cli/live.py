"""The command `run`."""

import re
import sys
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from streamdet.cli import options
from streamdet.cli.serving import leave, serve
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import JsonLines, PlainLines
from streamdet.outputs.messages import DEFAULT_ENDPOINT

if TYPE_CHECKING:
    from streamdet.site.settings import CameraSettings

_ZONE = "[CAMERA=]X,Y,X,Y,..."
_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("--config", metavar="FILE", type=_PATH, help="A site's cameras.toml, for SOURCE.")
@click.option(
    "--model",
    help="A path, interactions or gestures.  [default: gestures for a webcam, else interactions]",
)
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
@click.option("--proposals", is_flag=True, help="Also publish activity that is no known action.")
@click.option("--realtime", is_flag=True, help="Play files at their own speed, like a camera.")
@click.option("--loop", is_flag=True, help="Start files again at their end.")
@click.option("--show", is_flag=True, help="Open a window with boxes, probabilities and keyframes.")
@click.option(
    "--publish", metavar="ENDPOINT", help=f"Where to publish.  [default: {DEFAULT_ENDPOINT}]"
)
@click.option("--no-publish", is_flag=True, help="Open no socket.")
@click.option("--keys", metavar="DIR", type=_PATH, help="Encrypt, for the clients allowed there.")
@click.option("--open", is_flag=True, help="Let anyone read an endpoint that is not loopback.")
@click.option(
    "--replay-port",
    metavar="PORT",
    type=click.IntRange(1, 65535),
    help="Where missed events are fetched.  [default: any free port]",
)
@click.option(
    "--replay-events",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    help="Event messages to keep for replay.  [default: 10000]",
)
@click.option("--jsonl", metavar="PATH|-", help="Append every message to a file, or print it.")
@click.option("--snapshots", metavar="DIR", type=_PATH, help="Save a picture of confirmed events.")
@click.option(
    "--snapshots-mb",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    help="Delete the oldest snapshots beyond this size.  [default: 500]",
)
@click.option("--mqtt", metavar="URL", help="Also publish to mqtt(s)://user:password@host.")
@click.option("--mqtt-name", metavar="NAME", help="Ours in MQTT topics.  [default: the host's]")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics, on loopback.")
def run(
    sources: tuple[str, ...], config: Path | None, no_publish: bool, show: bool, **values: Any
) -> None:
    """Detect actions and publish them.

    SOURCE is a webcam index or device, an rtsp(s):// or http(s):// URL, or a file.
    NAME=SOURCE names the camera. A zone is a polygon's corners in pixels, or two of a rectangle's.
    Options override what --config says.
    """
    if bool(sources) == bool(config):
        problem = "Too many arguments" if sources else "Missing argument"
        raise click.UsageError(f"{problem}: give SOURCE... or --config.")
    if values["publish"] and no_publish:
        raise click.UsageError("Give --publish or --no-publish, not both.")

    from streamdet.capture.source import parse_sources
    from streamdet.site.config import Site, read_config
    from streamdet.site.delivery import Delivery, deliver
    from streamdet.site.service import Service
    from streamdet.site.settings import CameraSettings
    from streamdet.site.window import Windows, has_display

    origin = click.get_current_context().get_parameter_source
    given = {key: value for key, value in values.items() if origin(key) != ParameterSource.DEFAULT}
    told = {field.name: given.pop(field.name) for field in fields(Delivery) if field.name in given}
    if no_publish:
        told["publish"] = False
    printed = told.get("jsonl") == "-"
    if "jsonl" in told:
        told["jsonl"] = None if printed else Path(told["jsonl"])
    site = (
        read_config(config) if config else Site([*map(CameraSettings, parse_sources(sources))], {})
    )
    cameras = _adjust(site.cameras, **given)
    if show and not has_display():
        raise StreamdetError("there is no display for --show; leave it out")
    with deliver(Delivery(**site.delivery | told)) as (outputs, snapshots):
        outputs.append(JsonLines(sys.stdout) if printed else PlainLines(sys.stdout))
        service = Service(cameras, outputs, snapshots=snapshots)
        serve(service, Windows() if show else None)
    leave(service)


def _adjust(
    cameras: Sequence["CameraSettings"],
    watch: Sequence[str] = (),
    ignore: Sequence[str] = (),
    **changes: Any,
) -> list["CameraSettings"]:
    names = [camera.source.name for camera in cameras]
    return [
        replace(camera, watch=[*camera.watch, *inside], ignore=[*camera.ignore, *out], **changes)
        for camera, inside, out in zip(
            cameras, _zones(watch, names), _zones(ignore, names), strict=True
        )
    ]


def _zones(texts: Sequence[str], cameras: Sequence[str]) -> list[list[Any]]:
    """Each camera's polygons. One that names no camera is for all of them."""
    from streamdet.site.settings import polygon

    zones: dict[str, list[Any]] = {camera: [] for camera in cameras}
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
        for name in [camera] if camera else cameras:
            zones[name].append(polygon(corners))
    return list(zones.values())

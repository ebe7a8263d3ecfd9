"""The command `studio`."""

import logging
import os
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

log = logging.getLogger(__name__)


@click.command()
@click.argument("source", required=False)
@click.option(
    "--folder",
    type=Path,
    metavar="DIR",
    default="my-actions",
    show_default=True,
    help="Where takes, labels and the model are kept.",
)
@click.option("--config", type=Path, metavar="FILE", help="Watch the cameras of a cameras.toml.")
@click.option("--model", help="To begin with.  [default: the folder's own, or else as for run]")
@click.option("--publish", metavar="ENDPOINT", help="Also publish messages, as run does.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def studio(
    source: str | None,
    folder: Path,
    config: Path | None,
    model: str | None,
    publish: str | None,
    port: int,
    no_browser: bool,
) -> None:
    """Watch, record, label and train in a browser.

    SOURCE is as for run, and webcam 0 by default. A file plays over and over, like a camera.
    """
    if config and source:
        raise click.UsageError("Give SOURCE or --config, not both.")

    from streamdet.capture.source import parse_source
    from streamdet.cli.serving import leave, stop_on_signals
    from streamdet.outputs.publisher import Publisher
    from streamdet.site.config import read_config
    from streamdet.site.settings import CameraSettings
    from streamdet.studio.folder import Folder
    from streamdet.studio.server import serving
    from streamdet.studio.workshop import Workshop

    if config:
        cameras = read_config(config).cameras
    else:  # recordings can be labelled while there is no webcam
        cameras = [CameraSettings(parse_source(source or 0), awaited=True)]
    cameras = [replace(camera, model=model or camera.model) for camera in cameras]
    with ExitStack() as stack:
        outputs = [stack.enter_context(Publisher(publish)).send] if publish else []
        stop_on_signals(stop := threading.Event())
        workshop = stack.enter_context(Workshop(Folder(folder), cameras, outputs, stop))
        address = stack.enter_context(serving(workshop, port))
        click.echo(address.url)
        log.info("open that address; examples are kept in %s; Ctrl-C stops", workshop.folder.root)
        if not no_browser:
            _open_browser(address.once)
        while not stop.wait(0.25):
            pass
    leave(workshop.service)


def _open_browser(url: str) -> None:
    import webbrowser

    # Without a desktop, Python would start a text browser in this terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

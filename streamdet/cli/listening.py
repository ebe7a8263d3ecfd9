"""The commands `listen` and `keys`."""

import logging
import sys
from pathlib import Path
from typing import Any, cast

import click

from streamdet.outputs.lines import JsonLines, PlainLines
from streamdet.outputs.messages import DEFAULT_ENDPOINT, NOTICES

log = logging.getLogger(__name__)


@click.command()
@click.argument("endpoints", metavar="[ENDPOINT...]", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print every message, one object a line.")
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera.")
@click.option("--action", "actions", metavar="NAME", multiple=True, help="Only these events.")
@click.option(
    "--history/--no-history", default=True, help="Begin with the events before we joined."
)
@click.option("--keys", "folder", metavar="DIR", help="A client's folder, made by streamdet keys.")
@click.option("--until-stopped", is_flag=True, help="Exit once every camera heard has stopped.")
def listen(
    endpoints: tuple[str, ...],
    as_json: bool,
    cameras: tuple[str, ...],
    actions: tuple[str, ...],
    history: bool,
    folder: str | None,
    until_stopped: bool,
) -> None:
    """Print what one or more detectors publish."""
    from streamdet.outputs.subscriber import Subscriber

    show = JsonLines(sys.stdout) if as_json else PlainLines(sys.stdout)
    running: set[tuple[str, str]] = set()
    with Subscriber(
        *endpoints,
        topics="" if as_json else ("event/", "status/", "proposal/"),
        cameras=cameras or None,
        notices=True,
        history=history,
        keys=folder,
    ) as subscriber:
        log.info("listening to %s", ", ".join(endpoints or [DEFAULT_ENDPOINT]))
        for received in subscriber:
            message = cast(dict[str, Any], received)
            if not actions or message.get("action") in actions or message["type"] in NOTICES:
                show(message)
            if message["type"] == "restart":
                running = {camera for camera in running if camera[0] != message["previous"]}
            elif message["type"] != "gap":
                running.add(camera := (message["run"], message["camera"]))
                if message.get("state") == "stopped":
                    running.remove(camera)
                if until_stopped and not running:
                    break


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("clients", metavar="CLIENT...", nargs=-1, required=True)
def keys(folder: Path, clients: tuple[str, ...]) -> None:
    """Make keys for a detector, and for the subscribers that it allows.

    Run it again to allow more. The detector takes DIR as --keys, and each subscriber takes the
    folder that is printed for it.
    """
    from streamdet.outputs.keys import make_keys

    for made in make_keys(folder, list(clients)):
        click.echo(made)

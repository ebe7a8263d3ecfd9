"""The command `demo`."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from streamdet.cli.serving import leave, serve

log = logging.getLogger(__name__)

_ADVICE = (
    "Stand about 2 m (7 ft) back, so that your hips and your raised hands are in view. Try:",
    "wave: raise one hand beside your head and wave it",
    "arms_sideways: swing both arms out to the sides, up over your head, and down",
    "arms_forward: lift both arms in front of you, up over your head, and down",
)


@click.command()
@click.option(
    "--webcam",
    metavar="[N]",
    is_flag=False,
    flag_value="0",
    help="Use webcam N (0 by default) instead of a rendered scene.",
)
def demo(webcam: str | None) -> None:
    """Run the whole pipeline, with a subscriber in a second process."""
    from streamdet.capture.decoder import Decoder
    from streamdet.capture.source import parse_source
    from streamdet.demo.scene import DEMO_GESTURES, DEMO_SEED, record
    from streamdet.outputs.publisher import Publisher
    from streamdet.site.service import Service
    from streamdet.site.settings import CameraSettings
    from streamdet.site.window import Windows, has_display

    windows = None
    with ExitStack() as stack:
        if webcam is None:
            click.echo(
                "The scene is synthetic: a drawn figure makes gestures, played in real time."
            )
            video = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "synthetic.avi"
            spans = record(video, DEMO_GESTURES, DEMO_SEED)
            log.info(
                "the figure moves %s", ", ".join(f"from {a:.1f} to {b:.1f} s" for a, b in spans)
            )
            source = parse_source(video)
        else:
            source = parse_source(webcam)
            Decoder(source).close()  # no advice for a camera that does not open
            click.echo("\n  ".join(_ADVICE) + "\nPress Ctrl-C to quit.")
            windows = Windows(_ADVICE) if has_display() else None
        publisher = stack.enter_context(Publisher("tcp://127.0.0.1:*"))
        click.echo(f"A second process subscribes to {publisher.endpoint} and prints what it gets.")
        log.info("starting; the first run compiles for some seconds")
        stack.enter_context(_listener(publisher.endpoint))
        service = Service([CameraSettings(source, "gestures", realtime=True)], [publisher.send])
        serve(service, windows)
    leave(service)


@contextmanager
def _listener(endpoint: str) -> Iterator[None]:
    command = [sys.executable, "-m", "streamdet", "listen", "--until-stopped", endpoint]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr is not None
            process.stderr.readline()  # it says when it is listening
            yield
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=3)
        finally:
            process.terminate()

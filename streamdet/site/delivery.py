"""Opening the outputs that a site asks for, and only those."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

from streamdet.errors import StreamdetError
from streamdet.outputs.lines import JsonLines
from streamdet.outputs.messages import DEFAULT_ENDPOINT, REPLAY_EVENTS, Output
from streamdet.outputs.publisher import Publisher
from streamdet.outputs.snapshots import Snapshots


@dataclass(frozen=True, repr=False)  # `mqtt` may hold a password
class Delivery:
    publish: str | Literal[False] = DEFAULT_ENDPOINT
    keys: Path | None = None
    open: bool = False
    replay_port: int | None = None
    replay_events: int = REPLAY_EVENTS
    jsonl: Path | None = None
    snapshots: Path | None = None
    snapshots_mb: float = 500
    mqtt: str | None = None
    mqtt_name: str | None = None
    metrics: str | None = None


@contextmanager
def deliver(to: Delivery) -> Iterator[tuple[list[Output], Snapshots | None]]:
    """What a `Service` takes as `outputs` and `snapshots`."""
    if to.keys and to.open:
        raise StreamdetError("the endpoint cannot both have keys and be open; leave one out")
    outputs: list[Output] = []
    with ExitStack() as stack:
        if to.publish:  # first, as it adds the fields of replay
            publisher = Publisher(
                to.publish,
                keys=to.keys,
                open=to.open,
                replay_port=to.replay_port,
                replay_events=to.replay_events,
            )
            outputs.append(stack.enter_context(publisher).send)
        snapshots = Snapshots(_folder(to.snapshots), to.snapshots_mb) if to.snapshots else None
        if to.jsonl:
            outputs.append(JsonLines(stack.enter_context(_open_log(to.jsonl))))
        if to.metrics:
            with _extra("metrics"):
                from streamdet.outputs.metrics import Metrics
            outputs.append(stack.enter_context(closing(Metrics(to.metrics))))
        if to.mqtt:
            with _extra("mqtt"):
                from streamdet.outputs.mqtt import Mqtt
            name = to.mqtt_name or socket.gethostname()
            outputs.append(stack.enter_context(closing(Mqtt(to.mqtt, name))))
        yield outputs, snapshots


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise StreamdetError(
            f"{name} needs an extra; in streamdet's folder, run: pip install '.[{name}]'"
        ) from None


def _folder(path: Path) -> Path:
    if not path.exists():
        path.mkdir(parents=True)
    if not (path.is_dir() and os.access(path, os.W_OK)):
        raise StreamdetError(f"cannot save snapshots in {path}; name a folder that can be written")
    return path


def _open_log(path: Path) -> TextIO:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(1) not in (b"", b"{"):
                raise StreamdetError(
                    f"{path} holds something else than JSON lines; name a new file"
                )
    return path.open("a", encoding="utf-8")

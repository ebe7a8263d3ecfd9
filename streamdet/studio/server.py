"""Serving the page, on loopback only."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from waitress import wasyncore
from waitress.server import create_server

from streamdet.errors import StreamdetError
from streamdet.studio.guard import Guard
from streamdet.studio.routes import make_app
from streamdet.studio.workshop import Workshop

LARGEST_UPLOAD = 2 * 2**30
THREADS = 12  # each open page keeps one waiting for a frame


class Address(NamedTuple):
    url: str
    once: str  # leads there one time, without showing the token


@contextmanager
def serving(workshop: Workshop, port: int = 0) -> Iterator[Address]:
    app = make_app(workshop)
    guard = Guard(app)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise StreamdetError(
            f"cannot listen on port {port} ({error.strerror}); choose another, or leave --port out"
        ) from None
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=LARGEST_UPLOAD,
        outbuf_overflow=2**30,  # past this, a frame would be buffered in a temporary file
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    page = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    try:
        yield Address(f"{page}?token={guard.token}", f"{page}?ticket={guard.ticket}")
    finally:
        server.task_dispatcher.shutdown(timeout=2)  # a take that is being written is finished
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(timeout=1)

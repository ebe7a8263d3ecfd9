"""Receiving what detectors publish. Needs pyzmq only."""

import json
from collections.abc import Iterable, Iterator

import zmq

from streamdet.errors import StreamdetError
from streamdet.outputs.messages import DEFAULT_ENDPOINT, Message
from streamdet.outputs.publisher import BACKLOG


class Subscriber:
    """Iterate for the messages, as dictionaries, whose topic starts with one of `topics`."""

    def __init__(self, *endpoints: str, topics: str | Iterable[str] = "") -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.setsockopt(zmq.RCVHWM, BACKLOG)
        self._socket.setsockopt(zmq.LINGER, 0)
        for topic in [topics] if isinstance(topics, str) else topics:
            self._socket.subscribe(topic)
        for endpoint in endpoints or [DEFAULT_ENDPOINT]:
            try:
                self._socket.connect(endpoint)
            except zmq.ZMQError:
                self.close()
                shown = endpoint.rpartition("@")[2]  # in case it is a camera's URL
                raise StreamdetError(
                    f"{shown!r} is not a ZeroMQ endpoint; write it like {DEFAULT_ENDPOINT}"
                ) from None

    def __enter__(self) -> "Subscriber":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Message]:
        while not self._socket.closed:
            # Short waits, since Ctrl-C does not interrupt one on Windows.
            if (message := self.receive(timeout=0.25)) is not None:
                yield message

    def receive(self, timeout: float | None = None) -> Message | None:
        """The next message, or None after `timeout` seconds."""
        if not self._socket.poll(None if timeout is None else round(1000 * timeout)):
            return None
        try:
            _, body = self._socket.recv_multipart()
            message = json.loads(body)
            if message.keys() >= {"v", "type", "run", "seq", "camera"}:
                return message
        except (ValueError, AttributeError):
            pass
        raise StreamdetError("received a message that is not streamdet's; check the endpoint")

    def close(self) -> None:
        self._socket.close()

"""The ZeroMQ PUB socket. It never waits for a subscriber."""

import logging
import time

import zmq

from streamdet.errors import StreamdetError
from streamdet.outputs.messages import Message, to_json, topic_of

BACKLOG = 10_000  # messages held for a slow subscriber; it misses those beyond
LINGER_MS = 1000
JOINING_TIME = 0.35  # subscribers that were started first retry every 0.1 to 0.2 s

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.setsockopt(zmq.SNDHWM, BACKLOG)
        self._socket.setsockopt(zmq.LINGER, LINGER_MS)
        try:
            self._socket.bind(endpoint)
        except zmq.ZMQError as error:
            self.close()
            in_use = error.errno == zmq.EADDRINUSE
            fix = "stop the program that has it, or choose another" if in_use else "write it"
            raise StreamdetError(
                f"cannot publish on {endpoint} ({zmq.strerror(error.errno or 0)}); "
                f"{fix} like --publish tcp://127.0.0.1:5556"
            ) from None
        self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self._ready_at: float | None = time.monotonic() + JOINING_TIME
        if not self.endpoint.startswith(("tcp://127.", "ipc://")):
            log.warning("%s is open: anyone who reaches it can read the messages", self.endpoint)

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, message: Message) -> None:
        if self._ready_at is not None:
            time.sleep(max(0, self._ready_at - time.monotonic()))
            self._ready_at = None
        topic = topic_of(message).encode(errors="replace")
        self._socket.send_multipart([topic, to_json(message).encode()])

    def close(self) -> None:
        self._socket.close()
        self._context.term()

"""The latest events, kept for subscribers that missed them, and the thread that answers for it."""

import json
import math
import threading
import time
from collections import deque
from itertools import islice

import zmq

PAGE = 1000  # events looked at for one answer
LAST_CALL = 0.2  # seconds left to ask for what the final status shows to be missing


def replay_endpoint(endpoint: str, port: int | str) -> str:
    """Beside `endpoint`, on its host: so also right for a wildcard that is seen from elsewhere."""
    if endpoint.startswith("tcp://"):
        return f"{endpoint.rpartition(':')[0]}:{port}"
    return f"{endpoint}.replay"


class Replay:
    """Takes over a bound REP socket."""

    def __init__(self, socket: zmq.Socket[bytes], size: int) -> None:
        self.endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self.last_serial = 0
        self._socket = socket
        self._run: str | None = None
        self._events: deque[tuple[bytes, bytes]] = deque(maxlen=size)
        self._lock = threading.Lock()
        self._until = math.inf
        self._thread = threading.Thread(target=self._serve, daemon=True, name="replay")
        self._thread.start()

    def keep(self, run: str, topic: bytes, body: bytes) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the replay thread has died")
        with self._lock:
            self._run = run
            self._events.append((topic, body))
            self.last_serial += 1

    def close(self) -> None:
        self._until = time.monotonic() + (LAST_CALL if self._events else 0)
        self._thread.join()

    def _serve(self) -> None:
        with self._socket as socket:
            while time.monotonic() < self._until:
                if socket.poll(round(1000 * LAST_CALL)):
                    socket.send(self._answer(socket.recv_multipart()[0]))

    def _answer(self, request: bytes) -> bytes:
        try:
            asked = json.loads(request)
            after, topics = asked["after"], asked.get("topics", [""])
            if type(after) is not int or after < 0 or not isinstance(topics, list):
                raise ValueError
            prefixes = tuple(topic.encode() for topic in topics)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return b'{"error": "ask like {\\"after\\": 0, \\"topics\\": [\\"event/\\"]}"}'
        with self._lock:
            run, last = self._run, self.last_serial
            forgotten = last - len(self._events)
            start = min(max(after, forgotten), last)
            page = list(islice(self._events, start - forgotten, start - forgotten + PAGE))
        upto = start + len(page)
        head = {"run": run, "missed": max(0, forgotten - after), "upto": upto, "more": upto < last}
        events = b", ".join(body for topic, body in page if topic.startswith(prefixes))
        return b'%s, "events": [%s]}' % (json.dumps(head)[:-1].encode(), events)

"""The ZeroMQ PUB socket, and replay beside it. It never waits for a subscriber."""

import logging
import time
from contextlib import ExitStack, closing
from pathlib import Path

import zmq

from streamdet.errors import StreamdetError
from streamdet.outputs.keys import Gate, Options
from streamdet.outputs.messages import BACKLOG, REPLAY_EVENTS, Message, to_json, topic_of
from streamdet.outputs.replay import Replay, replay_endpoint

LINGER_MS = 1000
LARGEST_REQUEST = 2**16
JOINING_TIME = 0.35  # subscribers that were started first retry every 0.1 to 0.2 s
_LOCAL = ("tcp://127.", "tcp://[::1]:", "ipc://", "inproc://")

log = logging.getLogger(__name__)


class Publisher:
    """Serves one run, from one thread at a time."""

    def __init__(
        self,
        endpoint: str,
        *,
        keys: Path | None = None,
        open: bool = False,
        replay_port: int | None = None,
        replay_events: int = REPLAY_EVENTS,
    ) -> None:
        with ExitStack() as stack:
            self._context = zmq.Context()
            stack.callback(self._context.term)
            lock = stack.enter_context(closing(Gate(self._context, keys))).options if keys else {}
            options: Options = {zmq.SNDHWM: BACKLOG, zmq.LINGER: LINGER_MS, **lock}
            self._socket = stack.enter_context(self._bind(zmq.PUB, endpoint, options))
            # Judged once bound, when an interface's name has become an address. Nothing is sent.
            self.endpoint = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)
            if not (keys or self.endpoint.startswith(_LOCAL)):
                if not open:
                    raise StreamdetError(
                        f"other machines could read {self.endpoint}; give run --keys, made by "
                        "streamdet keys, or --open to let anyone read it"
                    )
                log.warning("%s is open: anyone who reaches it can read it", self.endpoint)
            beside = replay_endpoint(self.endpoint, replay_port or "*")
            socket = self._bind(zmq.REP, beside, {zmq.SNDHWM: 4, zmq.LINGER: 100, **lock})
            self._replay = stack.enter_context(closing(Replay(socket, replay_events)))
            self._exit = stack.pop_all()
        self._ready_at: float | None = time.monotonic() + JOINING_TIME

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, message: Message) -> None:
        """Replay's fields are added in place, so that later outputs record what was published."""
        if self._ready_at is not None:
            time.sleep(max(0, self._ready_at - time.monotonic()))
            self._ready_at = None
        kind, replay = message["type"], self._replay
        if kind == "event":
            message["serial"] = replay.last_serial + 1
        elif kind == "status":
            message |= {"last_serial": replay.last_serial, "replay": replay.endpoint}
        topic, body = topic_of(message).encode(errors="replace"), to_json(message).encode()
        if kind == "event":
            replay.keep(message["run"], topic, body)
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(body)

    def close(self) -> None:
        self._exit.close()

    def _bind(self, kind: int, endpoint: str, options: Options) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        common: Options = {zmq.IPV6: int("[" in endpoint), zmq.MAXMSGSIZE: LARGEST_REQUEST}
        for option, value in (common | options).items():
            socket.setsockopt(option, value)
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            socket.close()
            in_use = error.errno == zmq.EADDRINUSE
            fix = "stop the program that has it, or choose another" if in_use else "write it"
            example = "--publish tcp://127.0.0.1:5556" if kind == zmq.PUB else "--replay-port 5600"
            raise StreamdetError(
                f"cannot publish on {endpoint.rpartition('@')[2]} "
                f"({zmq.strerror(error.errno or 0)}); {fix} like {example}"
            ) from None
        return socket

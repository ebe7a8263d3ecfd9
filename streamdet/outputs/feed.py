"""A thread that follows one detector, so that a busy subscriber still keeps up with its socket."""

import json
import logging
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import zmq

from streamdet.errors import StreamdetError
from streamdet.outputs.inbox import Inbox
from streamdet.outputs.messages import BACKLOG, DEFAULT_ENDPOINT, Message
from streamdet.outputs.replay import replay_endpoint
from streamdet.outputs.sequence import Sequencer

TICK_MS = 500
SILENT_TICKS = 10  # status comes each second; counted in ticks, as we may be the one who froze
LONGEST_HOLD = 5.0
REPLAY_TRIES, REPLAY_WAIT_MS = 3, 2000
_REFUSED = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)

log = logging.getLogger(__name__)


class Feed:
    """Connects at once, and then fills the inbox until that is closed."""

    def __init__(
        self, endpoint: str, topics: Iterable[str], lock: Mapping[int, bytes], inbox: Inbox
    ) -> None:
        self._endpoint, self._lock, self._inbox = endpoint, lock, inbox
        self._socket = self._open(zmq.SUB)
        self._refusals = self._socket.get_monitor_socket(_REFUSED)
        self._warned = False
        # Every event and status, whatever is wanted of them, since they show what was missed.
        for topic in {"event/", "status/", *topics}:
            self._socket.subscribe(topic)
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError:
            self._close()
            shown = endpoint.rpartition("@")[2]  # in case it is a camera's URL
            raise StreamdetError(
                f"{shown!r} is not a ZeroMQ endpoint; write it like {DEFAULT_ENDPOINT}"
            ) from None

    def start(self, history: bool, after: Sequence[Message], run: str) -> None:
        self._sequencer = Sequencer(self._fetch, history, after, run)
        threading.Thread(target=self._work, daemon=True, name="subscriber").start()

    def _work(self) -> None:
        try:
            self._follow()
        except Exception as error:
            self._inbox.put(error)
            self._inbox.end()
        finally:
            self._close()

    def _follow(self) -> None:
        silence, held_since = SILENT_TICKS, time.monotonic()
        while not self._inbox.closed:
            if self._socket.poll(TICK_MS):
                silence, self._warned = 0, False
                self._take(self._socket.recv_multipart())
            elif self._was_refused():
                silence = min(silence, SILENT_TICKS - 4) + 1
            elif (silence := silence + 1) == SILENT_TICKS:
                # ZeroMQ itself retries neither after a refusal, nor a peer that lost its power.
                with suppress(zmq.ZMQError):
                    self._socket.disconnect(self._endpoint)
                self._socket.connect(self._endpoint)
            if not self._sequencer.holding:
                held_since = time.monotonic()
            elif time.monotonic() - held_since > LONGEST_HOLD:
                self._hand_on(self._sequencer.release())

    def _take(self, frames: list[bytes]) -> None:
        try:
            _, body = frames
            message = json.loads(body)
            ours = message.keys() >= {"v", "type", "run", "seq", "camera"}
        except (ValueError, AttributeError):
            ours = False
        if ours:
            self._hand_on(self._sequencer.take(message))
        else:
            problem = "received a message that is not streamdet's; check the endpoint"
            self._inbox.put(StreamdetError(problem))

    def _hand_on(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._inbox.put(message)

    def _was_refused(self) -> bool:
        refused = False
        while self._refusals.poll(0):
            refused = bool(self._refusals.recv_multipart())
        if refused and not self._warned:
            fix = (
                "check that it has our keys, and allows them" if self._lock else "it may need keys"
            )
            log.warning("%s did not let us in; %s", self._endpoint, fix)
            self._warned = True
        return refused

    def _fetch(self, replay: str, after: int) -> Message | None:
        for _ in range(REPLAY_TRIES):
            with self._open(zmq.REQ) as socket, suppress(zmq.ZMQError):
                socket.connect(replay_endpoint(self._endpoint, replay.rpartition(":")[2]))
                socket.send(json.dumps({"after": after}).encode(), zmq.DONTWAIT)
                if not self._inbox.closed and socket.poll(REPLAY_WAIT_MS):
                    return json.loads(socket.recv())
        return None

    def _open(self, kind: int) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        common: dict[int, int | bytes] = {
            zmq.RCVHWM: BACKLOG,
            zmq.LINGER: 0,
            zmq.IPV6: int("[" in self._endpoint),
        }
        for option, value in {**common, **self._lock}.items():
            socket.setsockopt(option, value)
        return socket

    def _close(self) -> None:
        self._socket.disable_monitor()
        self._refusals.close(linger=0)
        self._socket.close()

"""What a capture's thread shares with its reader: frames, and the state of the source."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Literal

import numpy as np

READ_AHEAD = 4
LONGEST_SILENCE = 3.9  # with a second for the reader to look, it is offline within 5 s

State = Literal["connecting", "online", "offline", "stopped"]


@dataclass(frozen=True)
class Frame:
    image: np.ndarray  # BGR
    time: float  # seconds since the source's first frame
    captured_at: float  # Unix time at which it was read


class FrameBuffer:
    """The public half is the reader's."""

    def __init__(self, shown: str, live: bool) -> None:
        self.state: State = "connecting"
        self.trouble: str | None = None  # why it was last offline
        self.outages = 0  # counts each going offline, and each change of the reason
        self.dropped = 0  # frames chosen for analysis, then overtaken by newer ones
        self._live = live
        self._silent = f"{shown} has hung up or is silent; check its power and network"
        self._frames: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._error: Exception | None = None
        self._heard_at = time.monotonic()

    @property
    def finished(self) -> bool:
        return self.state == "stopped" and not self._frames and self._error is None

    def wait(self, timeout: float) -> bool:
        """Until there is something to read, which gives True, or the state changes."""
        with self._changed:
            if not self._frames and self.state != "stopped":
                self._changed.wait(timeout)
                self._check_silence()
            return bool(self._frames) or self._error is not None

    def read(self, timeout: float) -> Frame | None:
        """The next frame, or None if none came in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self.state == "stopped", timeout)
            if self._frames:
                self._changed.notify_all()
                return self._frames.popleft()
            if self._error is not None:
                error, self._error = self._error, None
                raise error
            self._check_silence()
            return None

    def stop(self) -> None:
        """End it for the reader at once."""
        with self._changed:
            self._frames.clear()
            self._become("stopped")

    def _offer(self, frame: Frame, newest_wins: bool) -> None:
        with self._changed:
            if newest_wins:
                self.dropped += len(self._frames)
                self._frames.clear()
            self._changed.wait_for(lambda: len(self._frames) < READ_AHEAD)
            if self.state != "stopped":
                self._frames.append(frame)
                self._heard_at = time.monotonic()
                self._become("online")

    def _check_silence(self) -> None:
        """For when the capture's thread cannot tell, being stuck in an open or a read."""
        waiting = self._live and self.state in ("connecting", "online") and not self._frames
        if waiting and time.monotonic() - self._heard_at > LONGEST_SILENCE:
            self._lose(self._silent)

    def _lose(self, trouble: str) -> None:
        with self._changed:
            if self.state != "stopped" and (self.state, self.trouble) != ("offline", trouble):
                self._frames.clear()
                self.trouble = trouble
                self.outages += 1
                self._become("offline")

    def _become(self, state: State) -> None:
        with self._changed:
            if self.state != "stopped":
                self.state = state
            self._changed.notify_all()

"""A thread for each source. Live, the newest frame wins; a file waits for its reader."""

import atexit
import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdet.capture.decoder import ANALYSIS_RATE, Decoder
from streamdet.capture.source import Source, parse_source
from streamdet.errors import StreamdetError

READ_AHEAD = 4
RETRY_PAUSE = 1.5

State = Literal["connecting", "online", "offline", "stopped"]


@dataclass(frozen=True)
class Frame:
    image: np.ndarray  # BGR
    time: float  # seconds since the source's first frame
    captured_at: float  # Unix time at which it was read


def open_source(
    source: str | int | os.PathLike[str],
    *,
    rate: float | None = ANALYSIS_RATE,
    realtime: bool = False,
    loop: bool = False,
) -> "Stream":
    """Open a webcam, URL or file, to give `rate` frames a second (None for every frame)."""
    return Stream(parse_source(source), rate, realtime, loop)


class Stream:
    """Iterate for frames. A lost camera is retried until `close`; other errors reach the reader."""

    def __init__(self, source: Source, rate: float | None, realtime: bool, loop: bool) -> None:
        if rate is not None and not 0 < rate < math.inf:
            raise StreamdetError(f"the rate is {rate}; give a number of frames a second above 0")
        self.source = source
        self.state: State = "connecting"
        self.dropped = 0  # frames chosen for analysis, then overtaken by newer ones
        self._rate, self._realtime, self._loop = rate, realtime, loop
        self._frames: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._error: Exception | None = None
        # Opened on this thread, since macOS asks for camera permission only on the main one.
        self._thread = threading.Thread(target=self._capture, args=[Decoder(source)], daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a thread still inside OpenCV aborts the interpreter's exit

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        with self:
            while not self.finished:
                if frame := self.read(timeout=0.25):
                    yield frame

    @property
    def finished(self) -> bool:
        return self.state == "stopped" and not self._frames and self._error is None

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
            return None

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._changed:
            self._closing.set()
            self._frames.clear()
            self.state = "stopped"
            self._changed.notify_all()
        self._thread.join(timeout=1.0)

    def _capture(self, first: Decoder) -> None:
        decoder: Decoder | None = first
        start = 0.0  # the stream time at which this connection begins
        try:
            while decoder is not None:
                with decoder:
                    last_read = self._play(decoder, start)
                start += decoder.duration
                if decoder.live:
                    decoder = self._reconnect()
                    start += time.monotonic() - last_read
                else:
                    again = self._loop and not self._closing.is_set()
                    decoder = Decoder(self.source) if again else None
        except Exception as error:
            self._error = error
        finally:
            self._become("stopped")

    def _play(self, decoder: Decoder, start: float) -> float:
        """Offer one connection's frames, and return when the last of them came."""
        began = last_read = time.monotonic()
        for image, moment in decoder.frames(self._rate):
            paced = self._realtime and not decoder.live
            if self._closing.wait(max(0, began + moment - time.monotonic()) if paced else 0):
                break
            last_read = time.monotonic()
            self._become("online")
            self._offer(Frame(image, start + moment, time.time()), decoder.live or paced)
        if self.state == "connecting":
            raise StreamdetError(
                f"{self.source.shown} opened but gives no picture; check that it is not in use "
                "and that camera permission is granted"
            )
        return last_read

    def _offer(self, frame: Frame, newest_wins: bool) -> None:
        with self._changed:
            if newest_wins:
                self.dropped += len(self._frames)
                self._frames.clear()
            self._changed.wait_for(lambda: len(self._frames) < READ_AHEAD)
            if not self._closing.is_set():
                self._frames.append(frame)
                self._changed.notify_all()

    def _reconnect(self) -> Decoder | None:
        self._become("offline")
        while not self._closing.wait(RETRY_PAUSE):
            with suppress(StreamdetError):
                return Decoder(self.source)
        return None

    def _become(self, state: State) -> None:
        with self._changed:
            if self.state not in (state, "stopped"):
                self.state = state
                self._changed.notify_all()

"""A thread for each source. Live, the newest frame wins; a file waits for its reader."""

import atexit
import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamdet.capture.connections import connections
from streamdet.capture.decoder import ANALYSIS_RATE, READ_TIMEOUT, Decoder
from streamdet.capture.source import Source, parse_source
from streamdet.errors import StreamdetError

READ_AHEAD = 4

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
    retry: bool = False,
) -> "Stream":
    """Open a webcam, URL or file, to give `rate` frames a second (None for every frame)."""
    return Stream(parse_source(source), rate, realtime, loop, retry)


class Stream:
    """Iterate for frames. A lost camera is retried until `close`; other errors reach the reader.

    With `retry`, so is a camera that is absent at the start.
    """

    def __init__(
        self, source: Source, rate: float | None, realtime: bool, loop: bool, retry: bool = False
    ) -> None:
        if rate is not None and not 0 < rate < math.inf:
            raise StreamdetError(f"the rate is {rate}; give a number of frames a second above 0")
        self.source = source
        self.state: State = "connecting"
        self.trouble: str | None = None  # why it was last offline
        self.outages = 0  # counts each going offline, and each change of the reason
        self.dropped = 0  # frames chosen for analysis, then overtaken by newer ones
        self._rate, self._realtime = rate, realtime
        self._retry = retry and source.kind != "file"
        self._frames: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._error: Exception | None = None
        self._decoders = connections(source, self._retry, loop, self._closing, self._lose)
        self._thread = threading.Thread(target=self._capture, daemon=True, name="capture")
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

    def wait(self, timeout: float) -> bool:
        """Until there is something to read, which gives True, or the state changes."""
        with self._changed:
            if not self._frames and self.state != "stopped":
                self._changed.wait(timeout)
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
            return None

    def stop(self) -> None:
        """End the stream for its reader at once. The capture is released when its read returns."""
        with self._changed:
            self._closing.set()
            self._frames.clear()
            self._become("stopped")

    def close(self, timeout: float = 1.0) -> None:
        atexit.unregister(self.close)
        self.stop()
        self._thread.join(timeout)

    def _capture(self) -> None:
        start, last_read = 0.0, None  # the stream time at which this connection begins
        try:
            for decoder in self._decoders:
                with decoder:
                    began = time.monotonic()
                    for image, moment in decoder.frames(self._rate):
                        if decoder.live and last_read is not None and last_read < began:
                            start += time.monotonic() - last_read  # the outage
                        paced = self._realtime and not decoder.live
                        if paced:
                            self._closing.wait(began + moment - time.monotonic())
                        if self._closing.is_set():
                            return
                        last_read = time.monotonic()
                        frame = Frame(image, start + moment, time.time())
                        self._offer(frame, newest_wins=decoder.live or paced)
                    self._note_end(decoder)  # before the release, which a frozen server delays
                start += decoder.duration
        except Exception as error:
            self._error = error
        finally:
            self._become("stopped")

    def _offer(self, frame: Frame, newest_wins: bool) -> None:
        with self._changed:
            if newest_wins:
                self.dropped += len(self._frames)
                self._frames.clear()
            self._changed.wait_for(lambda: len(self._frames) < READ_AHEAD)
            if not self._closing.is_set():
                self._frames.append(frame)
                self._become("online")

    def _note_end(self, decoder: Decoder) -> None:
        shown = self.source.shown
        blank = f"{shown} opened but gives no picture; check that it is not in use"
        if self.state == "connecting" and not self._retry:
            raise StreamdetError(f"{blank} and that camera permission is granted")
        if decoder.overrun:
            self._lose(f"{shown} cannot be decoded as fast as it comes; use its sub-stream")
        elif decoder.live:
            silent = f"{shown} hung up, or was silent for {READ_TIMEOUT:.0f} s"
            self._lose(silent if self.state == "online" else blank)

    def _lose(self, trouble: str) -> None:
        with self._changed:
            if (self.state, self.trouble) != ("offline", trouble):
                self._frames.clear()
                self.trouble = trouble
                self.outages += 1
                self._become("offline")

    def _become(self, state: State) -> None:
        with self._changed:
            if self.state != "stopped":
                self.state = state
            self._changed.notify_all()

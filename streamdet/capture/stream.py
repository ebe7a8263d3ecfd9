"""A thread for each source. Live, the newest frame wins; a file waits for its reader."""

import atexit
import math
import os
import threading
import time
from collections.abc import Iterator

from streamdet.capture.buffer import Frame, FrameBuffer
from streamdet.capture.connections import connections
from streamdet.capture.decoder import ANALYSIS_RATE, Decoder
from streamdet.capture.source import Source, parse_source
from streamdet.errors import StreamdetError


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


class Stream(FrameBuffer):
    """Iterate for frames. A lost camera is retried until `close`; other errors reach the reader.

    With `retry`, so is a camera that is absent at the start.
    """

    def __init__(
        self, source: Source, rate: float | None, realtime: bool, loop: bool, retry: bool = False
    ) -> None:
        if rate is not None and not 0 < rate < math.inf:
            raise StreamdetError(f"the rate is {rate}; give a number of frames a second above 0")
        super().__init__(source.shown, live=source.kind != "file")
        self.source = source
        self._rate, self._realtime, self._retry = rate, realtime, retry and self._live
        self._closing = threading.Event()
        self._start = 0.0  # the stream time at which the present connection begins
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

    def stop(self) -> None:
        """Does not wait for the capture, which is released once its read returns."""
        self._closing.set()
        super().stop()

    def close(self, timeout: float = 1.0) -> None:
        atexit.unregister(self.close)
        self.stop()
        self._thread.join(timeout)

    def _capture(self) -> None:
        try:
            for decoder in self._decoders:
                with decoder:
                    self._play(decoder)
                    self._note_end(decoder)  # before the release, which a frozen server delays
                self._start += decoder.duration
                self._retry = True
        except Exception as error:
            self._error = error
        finally:
            self._become("stopped")

    def _play(self, decoder: Decoder) -> None:
        self._live, paced = decoder.live, self._realtime and not decoder.live
        began, resuming = time.monotonic(), decoder.live and self._start > 0
        for image, moment in decoder.frames(self._rate):
            if resuming:
                self._start += time.monotonic() - self._heard_at  # the outage
                resuming = False
            if paced:
                self._closing.wait(began + moment - time.monotonic())
            if self._closing.is_set():
                return
            self._offer(Frame(image, self._start + moment, time.time()), decoder.live or paced)

    def _note_end(self, decoder: Decoder) -> None:
        shown = self.source.shown
        blank = f"{shown} opened but gives no picture; check that it is not in use"
        if not (decoder.duration or self._retry):
            raise StreamdetError(f"{blank} and that camera permission is granted")
        if decoder.overrun:
            self._lose(f"{shown} cannot be decoded as fast as it comes; use its sub-stream")
        elif decoder.live:
            self._lose(self._silent if decoder.duration else blank)

"""Any frame of a video, by its time. Browsers lack many codecs, so the page is sent JPEGs."""

import math
import threading
from pathlib import Path

import cv2

from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.errors import StreamdetError
from streamdet.studio.ring import Still

SHOWN_SIDE = 1280
READ_ON = 2.0  # seconds up to which reading on is quicker than seeking


class Reel:
    """Keeps the last video open where it was, so that playing decodes each frame once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._capture = cv2.VideoCapture()
        self._opened: tuple[Path, int] | None = None
        self._after, self._time = 0.0, 0.0  # the frame in hand is the one for any time between
        self._ended = False
        self._shown: Still | None = None

    def still(self, path: Path, time: float) -> Still:
        """The first frame at or after `time`, or else the last."""
        with self._lock:
            self._open(path)
            if not self._after < time <= self._time + READ_ON:
                self._seek(path, time)
            self._read_to(time)
            if self._ended:  # OpenCV has let go of the last frame
                self._seek(path, last := self._time)
                self._read_to(last)
            if self._shown is None:
                self._shown = Still.of(self._capture.retrieve()[1], self._time, SHOWN_SIDE)
            return self._shown

    def length(self, path: Path) -> float:
        """The time of the last frame. A header's duration may be that of the sound, or missing."""
        with self._lock:
            self._open(path)
            self._seek(path, self._declared)
            self._read_to(math.inf)
            return self._time

    def close(self) -> None:
        """Windows cannot move a file that is open."""
        with self._lock:
            self._capture.release()
            self._opened = None

    def _open(self, path: Path) -> None:
        if self._opened != (opened := (path, path.stat().st_mtime_ns)):
            self._opened = None
            with Decoder(parse_source(path)) as decoder:  # which says what is wrong with it
                self._declared = decoder.declared_duration
            self._rewind(path)
            self._opened = opened

    def _rewind(self, path: Path) -> None:
        self._capture.open(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not self._capture.grab():
            raise StreamdetError(f"{path.name} has no picture; copy or export it again")
        self._zero = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self._time, self._after, self._ended = 0.0, -1.0, False
        self._shown = None

    def _seek(self, path: Path, time: float) -> None:
        """To a frame before `time`. OpenCV counts frames, and overshoots at a variable rate."""
        early = 0.1
        while early < time:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, (time - early) * 1000)
            self._step()
            if not self._ended and self._time <= time:
                self._after = self._time - 1e-3
                return
            early *= 4
        self._rewind(path)

    def _read_to(self, time: float) -> None:
        while self._time < time - 1e-3 and not self._ended:
            self._step()

    def _step(self) -> None:
        self._shown, self._ended = None, not self._capture.grab()
        if not self._ended:
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - self._zero
            self._after, self._time = self._time + 1e-3, stamp

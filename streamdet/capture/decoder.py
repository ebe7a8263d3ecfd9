"""One open connection to a source: decoding, frame times, and choosing the frames to analyse."""

import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from streamdet.capture.clock import Clock, LagWatch
from streamdet.capture.containers import is_cut_short
from streamdet.capture.source import Source
from streamdet.errors import StreamdetError

ANALYSIS_RATE = 15.0
OPEN_TIMEOUT = 8.0
READ_TIMEOUT = 3.0
MOST_DAMAGED = 2000  # frames in a row

log = logging.getLogger(__name__)

# OpenCV's and FFmpeg's own messages can quote a URL with its password.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
# Otherwise one camera that hangs while opening blocks all the others.
os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{READ_TIMEOUT:.0f}")


class Decoder:
    """Close it on the thread that reads it: a release during a read crashes OpenCV."""

    def __init__(self, source: Source, read_timeout: float = READ_TIMEOUT) -> None:
        self.source, self._read_timeout = source, read_timeout
        url = source.kind == "url"
        self._capture = _open_url(source, read_timeout) if url else _OPENERS[source.kind](source)
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0 < fps <= 1000 else 30.0
        self._period = 1 / self.fps
        self.declared_duration = max(0, self._capture.get(cv2.CAP_PROP_FRAME_COUNT)) * self._period
        downloaded = source.shown.startswith("http") and self.declared_duration > 0
        self.live = source.kind != "file" and not downloaded
        self.duration = 0.0  # of what has been decoded so far
        self.overrun = False  # whether it ended because decoding fell too far behind
        self._warned = False

    def __enter__(self) -> "Decoder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._capture.release()

    def frames(self, rate: float | None = ANALYSIS_RATE) -> Iterator[tuple[np.ndarray, float]]:
        """Yield BGR images, `rate` a second (None for all), with seconds since the first."""
        step = 1 / rate if rate else 0.0
        due, watch = 0.0, LagWatch()
        for moment in self._grab():
            if moment < due - step / 4:
                continue
            due = max(due + step, moment)
            if self.live and watch.is_overrun(moment):
                self.overrun = True  # only a new connection leaves the old frames behind
                return
            with watch.sampling():
                decoded, image = self._capture.retrieve()
            if decoded:
                yield image, moment
        if self.source.kind == "file":
            self._check_whole()

    def _grab(self) -> Iterator[float]:
        clock = Clock(self._period, self.live)
        while self._next_frame():
            moment = clock.tick(self._stamp(), time.perf_counter())
            self.duration = moment + self._period
            yield moment

    def _next_frame(self) -> bool:
        asked = time.perf_counter()
        if self._capture.grab():
            # A frozen server gives a stale "successful" frame after each timeout.
            timed_out = time.perf_counter() - asked >= 0.95 * self._read_timeout
            return not (timed_out and self.source.kind == "url")
        # A damaged frame looks just like the end of the file.
        if self.source.kind == "file" and any(self._capture.grab() for _ in range(MOST_DAMAGED)):
            if not self._warned and not is_cut_short(Path(str(self.source.target))):
                log.warning("%s is damaged at %.1f s; going on", self.source.shown, self.duration)
            self._warned = True
            return True
        return False

    def _stamp(self) -> float:
        # MJPEG over HTTP carries no times: FFmpeg makes them up at 25 a second.
        if self.live and not self.source.shown.startswith("rtsp"):
            return time.perf_counter()
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _check_whole(self) -> None:
        if is_cut_short(Path(str(self.source.target))):
            raise StreamdetError(
                f"{self.source.shown} is truncated after {self.duration:.1f} s; "
                "copy or export it again"
            )
        if self.duration <= self._period:
            raise _not_a_video(self.source)


def _open_file(source: Source) -> cv2.VideoCapture:
    path = Path(str(source.target))
    if not path.is_file():
        problem = "is a folder, not a video" if path.is_dir() else "does not exist"
        raise StreamdetError(f"{source.shown} {problem}; check the path")
    if path.stat().st_size == 0:
        raise StreamdetError(f"{source.shown} is empty; copy or record it again")
    # One decoding thread costs the least CPU and holds back no frames.
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    # FFmpeg will play a text file as a film of a terminal.
    is_text = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
    if capture.isOpened() and not is_text:
        return capture
    if is_cut_short(path):
        raise StreamdetError(f"{source.shown} is truncated; copy or export it again")
    raise _not_a_video(source)


def _open_url(source: Source, read_timeout: float) -> cv2.VideoCapture:
    settings = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(OPEN_TIMEOUT * 1000),
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: int(read_timeout * 1000),
        cv2.CAP_PROP_N_THREADS: 1,
    }
    flat = [number for pair in settings.items() for number in pair]
    capture = cv2.VideoCapture(str(source.target), cv2.CAP_FFMPEG, flat)
    if not capture.isOpened():
        raise StreamdetError(
            f"cannot open {source.shown}; check the address, path, user and password "
            "(write # as %23, / as %2F and @ as %40)"
        )
    return capture


def _open_webcam(source: Source) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(int(source.target))
    if not capture.isOpened():
        raise StreamdetError(
            f"cannot open {source.shown}; check that it is plugged in and not in use, and that "
            "this terminal has camera permission (macOS and Windows: Settings > Privacy > Camera)"
        )
    return capture


def _not_a_video(source: Source) -> StreamdetError:
    return StreamdetError(f"{source.shown} is not a video that can be read; try an MP4 file")


_OPENERS = {"file": _open_file, "webcam": _open_webcam}

"""A source's connections, one after another: a camera is retried for ever, a file may loop."""

import os
import threading
import time
from collections.abc import Callable, Iterator

from streamdet.capture import diagnosis
from streamdet.capture.decoder import READ_TIMEOUT, Decoder
from streamdet.capture.source import Source
from streamdet.errors import StreamdetError

RETRY_PAUSE = 1.0
KEY_FRAME_TIMEOUT = 12.0
DIAGNOSIS_INTERVAL = 30.0  # it costs the camera a second login


def connections(
    source: Source, retry: bool, loop: bool, closing: threading.Event, lose: Callable[[str], None]
) -> Iterator[Decoder]:
    """`lose` is told why an attempt failed. Without `retry`, a failure of the first is raised."""

    def follow(decoder: Decoder | None) -> Iterator[Decoder]:
        decoder = decoder or _await(source, closing, lose)
        while decoder is not None:
            yield decoder
            if not decoder.live:
                decoder = Decoder(source) if loop and not closing.is_set() else None
            elif closing.wait(RETRY_PAUSE):
                return
            else:
                # One that gave no picture may only have been waiting for a rare key frame.
                timeout = READ_TIMEOUT if decoder.duration else KEY_FRAME_TIMEOUT
                decoder = _await(source, closing, lose, timeout)

    if source.kind == "url":
        # Or each open spends seconds on measuring the frame rate. This setting is for the whole
        # process and coarsens some files' nominal rates, so it waits until there is a camera.
        os.environ.setdefault(
            "OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_flags;prefer_tcp|fpsprobesize;0"
        )
    if retry and source.kind == "url":
        return follow(None)  # opening may take seconds, so it is left to the capture's thread
    try:
        # On the caller's thread, since macOS asks for camera permission only on the main one.
        return follow(Decoder(source))
    except StreamdetError as error:
        if retry:
            return follow(None)
        raise StreamdetError(_explain(source, error)) from None


def _await(
    source: Source,
    closing: threading.Event,
    lose: Callable[[str], None],
    read_timeout: float = READ_TIMEOUT,
) -> Decoder | None:
    diagnose_at, failed = 0.0, False
    while True:
        # Short knocks notice a host's return sooner than one long attempt to open it does.
        if failed and source.kind == "url" and (absence := diagnosis.absence(source)):
            lose(absence)
            diagnose_at = 0.0
        else:
            try:
                return Decoder(source, read_timeout)
            except StreamdetError as error:
                failed = True
                if time.monotonic() >= diagnose_at:
                    lose(_explain(source, error))
                    diagnose_at = time.monotonic() + DIAGNOSIS_INTERVAL
        if closing.wait(RETRY_PAUSE):
            return None


def _explain(source: Source, error: StreamdetError) -> str:
    return (source.kind == "url" and diagnosis.refusal(source)) or str(error)

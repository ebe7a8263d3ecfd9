"""A source's connections, one after another: a camera is retried for ever, a file may loop."""

import threading
import time
from collections.abc import Callable, Iterator

from streamdet.capture import diagnosis
from streamdet.capture.decoder import Decoder
from streamdet.capture.source import Source
from streamdet.errors import StreamdetError

RETRY_PAUSE = 1.0
DIAGNOSIS_INTERVAL = 30.0  # it costs the camera a second login


def connections(
    source: Source, retry: bool, loop: bool, closing: threading.Event, lose: Callable[[str], None]
) -> Iterator[Decoder]:
    """`lose` is told why an attempt failed. Without `retry`, a failure of the first is raised."""

    def follow(decoder: Decoder | None) -> Iterator[Decoder]:
        decoder = decoder or _await(source, closing, lose)
        while decoder is not None:
            yield decoder
            if decoder.live:
                decoder = None if closing.wait(RETRY_PAUSE) else _await(source, closing, lose)
            else:
                decoder = Decoder(source) if loop and not closing.is_set() else None

    if retry and source.kind == "url":
        return follow(None)  # opening may take seconds, so it is left to the capture's thread
    try:
        # On the caller's thread, since macOS asks for camera permission only on the main one.
        return follow(Decoder(source))
    except StreamdetError as error:
        if retry:
            return follow(None)
        raise StreamdetError(_explain(source, error)) from None


def _await(source: Source, closing: threading.Event, lose: Callable[[str], None]) -> Decoder | None:
    diagnose_at = 0.0
    while True:
        # A short knock tells of a host's absence, and of its return, sooner than opening it does.
        if source.kind == "url" and (absence := diagnosis.absence(source)):
            lose(absence)
            diagnose_at = 0.0
        else:
            try:
                return Decoder(source)
            except StreamdetError as error:
                if time.monotonic() >= diagnose_at:
                    lose(_explain(source, error))
                    diagnose_at = time.monotonic() + DIAGNOSIS_INTERVAL
        if closing.wait(RETRY_PAUSE):
            return None


def _explain(source: Source, error: StreamdetError) -> str:
    return (source.kind == "url" and diagnosis.refusal(source)) or str(error)

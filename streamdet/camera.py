"""One camera's analysis: frames from its stream, through a detector, into messages."""

import threading
import time
from collections.abc import Callable, Iterable

from streamdet.capture.stream import Frame, State, Stream
from streamdet.detector import Detector
from streamdet.events import Event
from streamdet.outputs.messages import Composer, Message
from streamdet.recogniser import Result

STATUS_INTERVAL = 1.0


class Camera:
    def __init__(self, stream: Stream, detector: Detector, run: str) -> None:
        self.name = stream.source.name
        self.model = detector.model
        self.latest: tuple[Frame, Result] | None = None
        self._stream = stream
        self._detector = detector
        self._composer = Composer(run, self.name)
        self._state: State = "connecting"
        self._analysed = 0
        self._reported_at = time.monotonic()
        self._latencies: list[float] = []  # of the frames since the last status

    def analyse(self, send: Callable[[Message], None], stop: threading.Event) -> None:
        """Run until the stream ends or `stop` is set. However it ends, every event is closed."""
        self._send = send
        self._report("connecting")
        try:
            with self._stream as stream:
                while not (stop.is_set() or stream.finished):
                    if frame := stream.read(timeout=0.1):
                        self._enter("online")
                        self._update(frame)
                    elif stream.state == "offline":
                        self._enter("offline")
                    if time.monotonic() - self._reported_at >= STATUS_INTERVAL:
                        self._report(self._state)
        finally:
            self._enter("stopped")

    def _update(self, frame: Frame) -> None:
        result = self._detector.update(frame.image, frame.time)
        self.latest = frame, result
        self._send_events(result.events)
        self._send(self._composer.prediction(result, frame.captured_at))
        self._analysed += 1
        self._latencies.append(time.time() - frame.captured_at)

    def _enter(self, state: State) -> None:
        if state != self._state:
            self._send_events(self._detector.finish())
            self._report(state)

    def _send_events(self, events: Iterable[Event]) -> None:
        for event in events:
            assert self.latest is not None
            self._send(self._composer.event(event, self.latest[0].captured_at))

    def _report(self, state: State) -> None:
        now, latencies = time.monotonic(), self._latencies
        status = self._composer.status(
            state=state,
            time=round(self.latest[0].time, 3) if self.latest else None,
            analysed=self._analysed,
            dropped=self._stream.dropped,
            analysed_rate=round(len(latencies) / max(now - self._reported_at, 1e-3), 1),
            latency=round(max(latencies), 4) if latencies else None,
        )
        self._state, self._reported_at, self._latencies = state, now, []
        self._send(status)

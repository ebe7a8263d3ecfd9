"""One camera's analysis: frames from its stream, through a detector, into messages."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable

from streamdet.capture.buffer import Frame, State
from streamdet.capture.stream import Stream
from streamdet.detector import Detector, warm_up
from streamdet.errors import StreamdetError
from streamdet.events import Event
from streamdet.model import Model
from streamdet.outputs.messages import Composer, Message, Output
from streamdet.outputs.snapshots import Snapshots
from streamdet.proposals.candidates import Proposal
from streamdet.recogniser import Result
from streamdet.site.settings import CameraSettings
from streamdet.site.turns import Turns

STATUS_INTERVAL = 1.0
OVERLOADED_ABOVE = 0.1  # the share of frames dropped, twice running: once may be a burst

OnResult = Callable[["Camera", Frame, Result], None]
log = logging.getLogger(__name__)


class Camera:
    """Any thread may read `status`, `latest` and `model`, and call `swap_model`."""

    def __init__(
        self,
        settings: CameraSettings,
        model: Model,
        run: str,
        send: Output,
        on_result: OnResult | None = None,
        snapshots: Snapshots | None = None,
    ) -> None:
        self.name, self.settings = settings.source.name, settings
        self.detector = settings.detector(model)
        self.latest: tuple[Frame, Result] | None = None
        self.status: Message = {}  # the last one sent
        self._send, self._on_result, self._snapshots = send, on_result, snapshots
        self._composer = Composer(run, self.name)
        self._successors: deque[Detector] = deque(maxlen=1)
        self._analysed = self._outages = 0
        self._behind = False
        self._reported_at = time.monotonic()
        self._latencies: list[float] = []  # of the frames since the last status

    @property
    def model(self) -> Model:
        return self.detector.model

    def swap_model(self, model: Model) -> None:
        """Before the next frame, close the open events and go on with this model."""
        warm_up(model)
        self._successors.append(self.settings.detector(model))

    def event_id(self, event: Event) -> str:
        """The `id` in the messages of an event of the present detector."""
        return self._composer.event_id(event)

    def analyse(self, stream: Stream, turns: Turns) -> None:
        """Run until the stream ends or is stopped. However it ends, every event is closed."""
        self._stream, reason = stream, None
        try:
            self._report("connecting")
            while not stream.finished:
                self._step(turns)
        except Exception as error:
            known = isinstance(error, StreamdetError)
            reason = str(error) if known else f"streamdet failed ({type(error).__name__})"
            raise
        finally:
            try:
                self._close_events()
            finally:
                self._report("stopped", reason)

    def _step(self, turns: Turns) -> None:
        stream = self._stream
        ready = stream.wait(self._reported_at + STATUS_INTERVAL - time.monotonic())
        if self._successors:
            self._close_events()
            self.detector = self._successors.pop()
            self._composer.begin_ids_anew()
        if stream.outages != self._outages:
            self._outages = stream.outages
            self._go_offline(stream.trouble)
        if ready:
            with turns:
                frame = stream.read(timeout=0)  # only now, so that it is the newest
                result = frame and self.detector.update(frame.image, frame.time)
            if frame and result:
                self._announce(frame, result)
        if time.monotonic() - self._reported_at >= STATUS_INTERVAL:
            self._report(self.status["state"], self.status["reason"])

    def _go_offline(self, reason: str | None) -> None:
        self._close_events()
        log.warning("%s is offline: %s", self.name, reason)
        self._report("offline", reason)

    def _announce(self, frame: Frame, result: Result) -> None:
        if self.status["state"] != "online":
            self._report("online")
        self.latest = frame, result
        self._send_findings(result.events, result.proposals)
        self._send(self._composer.prediction(result, frame.captured_at))
        self._analysed += 1
        self._latencies.append(time.time() - frame.captured_at)
        if self._on_result:
            self._on_result(self, frame, result)

    def _close_events(self) -> None:
        self._send_findings(self.detector.finish(), self.detector.last_proposals)

    def _send_findings(self, events: Iterable[Event], proposals: Iterable[Proposal]) -> None:
        if self.latest is None:
            return
        frame = self.latest[0]
        for event in events:
            message = self._composer.event(event, frame.captured_at)
            if self._snapshots and event.phase == "confirmed":
                message["snapshot"] = self._snapshots.save(frame.image, message)
            self._send(message)
        for proposal in proposals:
            self._send(self._composer.proposal(proposal, frame.time, frame.captured_at))

    def _report(self, state: State, reason: str | None = None) -> None:
        now, latencies, dropped = time.monotonic(), self._latencies, self._stream.dropped
        missed = dropped - self.status.get("dropped", 0)
        was_behind, self._behind = (
            self._behind,
            missed > OVERLOADED_ABOVE * (missed + len(latencies)),
        )
        self.status = self._composer.status(
            self.model.actions,
            state=state,
            reason=reason,
            time=round(self.latest[0].time, 3) if self.latest else None,
            analysed=self._analysed,
            dropped=dropped,
            analysed_rate=round(len(latencies) / max(now - self._reported_at, 1e-3), 1),
            latency=round(max(latencies), 4) if latencies else None,
            overloaded=state == "online" and was_behind and self._behind,
        )
        self._reported_at, self._latencies = now, []
        self._send(self.status)

"""Prometheus metrics over HTTP, made from the latest messages when they are asked for."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamdet.errors import StreamdetError
from streamdet.outputs.messages import Message

# Each from a field of a camera's status.
_FAMILIES = (
    (GaugeMetricFamily, "camera_online", "online", "1 while the camera gives frames"),
    (GaugeMetricFamily, "camera_overloaded", "overloaded", "1 while analysis cannot keep up"),
    (GaugeMetricFamily, "analysed_rate", "analysed_rate", "Frames analysed a second"),
    (GaugeMetricFamily, "latency_seconds", "latency", "The longest from a frame to its result"),
    (CounterMetricFamily, "frames_analysed", "analysed", "Frames analysed"),
    (CounterMetricFamily, "frames_dropped", "dropped", "Frames overtaken by newer ones"),
    (CounterMetricFamily, "outages", "outages", "Times that the camera went offline"),
)
_PHASES = ("early", "confirmed", "ended", "withdrawn")

log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(self, address: str) -> None:
        self._cameras: dict[str, Message] = {}
        self._events: Counter[tuple[str, str, str]] = Counter()
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        host, _, port = address.rpartition(":")
        try:
            if not 0 < int(port) < 2**16:
                raise ValueError
            self._server, _ = start_http_server(
                int(port), host.strip("[]") or "127.0.0.1", registry
            )
        except (ValueError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not a port"
            raise StreamdetError(
                f"cannot serve metrics on {address.rpartition('@')[2]} ({cause}); "
                "give a free port, like 9555, or HOST:PORT"
            ) from None
        if not str(self._server.server_address[0]).startswith(("127.", "::1")):
            log.warning("%s is open: anyone who reaches it can read the metrics", address)

    def __call__(self, message: Message) -> None:
        if message["type"] == "event":
            self._events[message["camera"], message["action"], message["phase"]] += 1
        elif message["type"] == "status":
            before, state = self._cameras.get(message["camera"], {}), message["state"]
            outages = before.get("outages", 0) + (state == "offline" != before.get("state"))
            derived = {"online": state == "online", "outages": outages}
            self._cameras[message["camera"]] = message | derived

    def collect(self) -> Iterator[Metric]:
        cameras = list(self._cameras.items())
        for kind, name, field, meaning in _FAMILIES:
            family = kind(f"streamdet_{name}", meaning, labels=["camera"])
            for camera, status in cameras:
                if status[field] is not None:
                    family.add_metric([_text(camera)], float(status[field]))
            yield family
        labels = ["camera", "action", "phase"]
        events = CounterMetricFamily("streamdet_events", "Event messages", labels=labels)
        for camera, status in cameras:
            for action in status["event_seqs"]:
                for phase in _PHASES:  # from 0, or a rate would miss the first
                    count = self._events[camera, action, phase]
                    events.add_metric([_text(camera), _text(action), phase], count)
        yield events

    def close(self) -> None:
        def stop() -> None:
            self._server.shutdown()  # takes up to half a second
            self._server.server_close()

        threading.Thread(target=stop, daemon=True).start()


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()  # a file's name need not be UTF-8

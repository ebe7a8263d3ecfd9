"""The messages of docs/messages.md: their topics, fields and numbering."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # subscribers import this file, and must not load Numba or OpenCV
    from streamdet.events import Event
    from streamdet.recogniser import Result

VERSION = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"

Message = dict[str, Any]


def topic_of(message: Message) -> str:
    """Every part ends in a slash, so that `cam1/` does not match `cam10/`."""
    parts = [message[key] for key in ("type", "camera", "action") if key in message]
    return "".join(part.replace("%", "%25").replace("/", "%2F") + "/" for part in parts)


def to_json(message: Message) -> str:
    return json.dumps(message, allow_nan=False)


class Composer:
    """Makes one camera's messages, numbering each topic on its own."""

    def __init__(self, run: str, camera: str) -> None:
        self._run, self._camera = run, camera
        self._sent: Counter[str] = Counter()

    def prediction(self, result: "Result", captured_at: float) -> Message:
        regions = [
            {
                "id": region.id,
                "box": [round(edge) for edge in region.box],
                "actions": {
                    name: {
                        "probability": round(a.probability, 3),
                        "keyframes_seen": a.keyframes_seen,
                    }
                    for name, a in region.actions.items()
                },
            }
            for region in result.regions
        ]
        return self._compose(
            "prediction", time=round(result.time, 3), captured_at=captured_at, regions=regions
        )

    def event(self, event: "Event", captured_at: float) -> Message:
        return self._compose(
            "event",
            time=round(event.time, 3),
            captured_at=captured_at,
            id=f"{self._run}-{self._camera}-{event.id}",
            phase=event.phase,
            action=event.action,
            confidence=round(event.confidence, 3),
            start=round(event.start, 3),
            end=round(event.end, 3),
            keyframes_seen=event.keyframes_seen,
            keyframes_total=event.keyframes_total,
            box=[round(edge) for edge in event.box],
        )

    def status(self, **fields: object) -> Message:
        return self._compose("status", **fields)

    def _compose(self, kind: str, /, **fields: object) -> Message:
        message = {"v": VERSION, "type": kind, "run": self._run, "seq": 0, "camera": self._camera}
        message |= fields
        topic = topic_of(message)
        self._sent[topic] += 1
        return message | {"seq": self._sent[topic]}

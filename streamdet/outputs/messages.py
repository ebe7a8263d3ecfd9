"""The messages of docs/messages.md: their topics, fields and numbering."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # subscribers import this file, and must not load Numba or OpenCV
    from streamdet.events import Event
    from streamdet.proposals.candidates import Proposal
    from streamdet.recogniser import Result

VERSION = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"
BACKLOG = 10_000  # messages held for a slow subscriber
REPLAY_EVENTS = 10_000
NOTICES = ("gap", "restart")  # the types that a subscriber makes itself

Message = dict[str, Any]
Output = Callable[[Message], None]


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
        self._sent: Counter[tuple[str, str]] = Counter()  # by type and action
        self._earlier_ids = self._last_id = 0

    def event_id(self, event: "Event") -> str:
        return f"{self._run}-{self._camera}-{self._earlier_ids + event.id}"

    def begin_ids_anew(self) -> None:
        """For a new detector, which counts its events from 1 again."""
        self._earlier_ids = self._last_id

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
        self._last_id = max(self._last_id, self._earlier_ids + event.id)
        return self._compose(
            "event",
            time=round(event.time, 3),
            captured_at=captured_at,
            id=self.event_id(event),
            phase=event.phase,
            action=event.action,
            confidence=round(event.confidence, 3),
            start=round(event.start, 3),
            end=round(event.end, 3),
            keyframes_seen=event.keyframes_seen,
            keyframes_total=event.keyframes_total,
            box=[round(edge) for edge in event.box],
        )

    def proposal(self, proposal: "Proposal", time: float, captured_at: float) -> Message:
        return self._compose(
            "proposal",
            time=round(time, 3),
            captured_at=captured_at,
            start=round(proposal.start, 3),
            end=round(proposal.end, 3),
            score=round(proposal.score, 3),
            box=[round(edge) for edge in proposal.box],
        )

    def status(self, actions: Sequence[str], **fields: object) -> Message:
        """With each event topic's last `seq`, so that the loss of a last event shows too."""
        seqs = {action: seq for (kind, action), seq in self._sent.items() if kind == "event"}
        return self._compose("status", **fields, event_seqs=dict.fromkeys(actions, 0) | seqs)

    def _compose(self, kind: str, /, **fields: Any) -> Message:
        self._sent[topic := (kind, fields.get("action", ""))] += 1
        return {
            "v": VERSION,
            "type": kind,
            "run": self._run,
            "seq": self._sent[topic],
            "camera": self._camera,
            **fields,
        }

"""The latest events of all cameras, each with the storyboard that explains it."""

import threading
from dataclasses import dataclass, field
from typing import Any

from streamdet.boxes import Box, overlap, union
from streamdet.errors import StreamdetError
from streamdet.explanation.script import script
from streamdet.explanation.terms import Explanation
from streamdet.outputs.messages import Message
from streamdet.recogniser import Result
from streamdet.site.camera import Camera
from streamdet.studio.ring import Ring, Still

MOST_EVENTS = 50
SHOWN_POSELETS = 3
_TOLD = ("id", "camera", "action", "phase", "confidence", "start", "end")


@dataclass
class Entry:
    message: Message  # the latest
    began_at: float  # Unix time
    explanation: Explanation | None = None  # of its best chain so far
    score: float = 0.0
    stills: list[Still] = field(default_factory=list)  # kept when the ring has moved on
    place: Box | None = None  # all that its region has covered
    crowded: bool = False  # whether something moved elsewhere meanwhile
    filed: str | None = None  # the example that a correction made of it

    def summary(self) -> dict[str, Any]:
        times = [still.time for still in self.stills]
        told = {key: self.message[key] for key in _TOLD}
        return told | {"began_at": self.began_at, "keyframes": times, "filed": self.filed}

    def storyboard(self) -> dict[str, Any]:
        if (explanation := self.explanation) is None:
            return {"keyframes": [], "script": []}
        names, keyframes = explanation.model.poselets.names, []
        for n, (time, sighting, _) in enumerate(explanation.keyframes):
            terms = explanation.strongest(n, SHOWN_POSELETS)
            shown = [term.poselets[0] for term in terms if term.kind == "now" and term.is_in_view]
            poselets = [{"name": names[i], "box": sighting.boxes[i].tolist()} for i in shown]
            keyframes.append({"time": time, "poselets": poselets})
        where = {"size": self.stills[0].size, "place": self.place}
        return where | {"keyframes": keyframes, "script": script(explanation)}


class Journal:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._lock = threading.Lock()

    def newest_first(self) -> list[Entry]:
        with self._lock:
            return list(reversed(self._entries.values()))

    def find(self, id: str) -> Entry:
        if entry := self._entries.get(id):
            return entry
        raise StreamdetError(f"that event is no longer among the last {MOST_EVENTS}; do it again")

    def hear(self, message: Message) -> None:
        if message["type"] != "event":
            return
        with self._lock:
            entry = self._entries.setdefault(message["id"], Entry(message, message["captured_at"]))
            entry.message = message
            if message["phase"] == "withdrawn":
                del self._entries[message["id"]]
            if len(self._entries) > MOST_EVENTS:
                del self._entries[next(iter(self._entries))]

    def illustrate(self, camera: Camera, result: Result, ring: Ring) -> None:
        """On the camera's thread, while its detector still remembers the chains' frames."""
        recogniser = camera.detector.recogniser
        events = recogniser.tracker.open
        for region in result.regions:
            event = events.get(region.id)
            if not (event and (entry := self._entries.get(camera.event_id(event)))):
                continue
            entry.place = place = union(entry.place or region.box, region.box)
            entry.crowded |= any(not overlap(place, other.box) for other in result.regions)
            now = region.actions[event.action]
            if now.chain and (entry.explanation is None or now.score > entry.score):
                stills = list(filter(None, map(ring.at, now.chain)))
                if len(stills) == len(now.chain):
                    moments = recogniser.predictor.moments(region.id, now.chain)
                    entry.stills, entry.score = stills, now.score
                    entry.explanation = Explanation(recogniser.model, event.action, moments)

"""Putting one detector's events in order, once each. What was missed is fetched, or owned up to."""

from collections.abc import Callable, Iterator, Sequence

from streamdet.outputs.messages import VERSION, Message

# Given a status's `replay` and a serial, replay's answer; None if it gives none.
Fetch = Callable[[str, int], Message | None]


class Sequencer:
    """Needs every event and status of its detector: a jump in their serials shows a loss."""

    def __init__(
        self, fetch: Fetch, history: bool = True, after: Sequence[Message] = (), run: str = ""
    ) -> None:
        """`after` are events that were handled earlier, and `run` is the run then heard."""
        self._fetch, self._history, self._after = fetch, history, after
        self._begin(run)

    def _begin(self, run: str) -> None:
        self._run, self._replay = run, ""
        self._serial = max((m.get("serial", 0) for m in self._after if m["run"] == run), default=0)
        self._held: list[Message] = []
        self._open: dict[str, None] = {}  # ids, in order
        self._states: dict[str, str] = {}

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def take(self, message: Message) -> Iterator[Message]:
        """Whatever can be handed on, now that this message has come."""
        if message["run"] != self._run:
            yield from self.release()
            if self._run:
                self._history = True  # all of the new run happened while we listened
                clean = set(self._states.values()) == {"stopped"}
                old = {"previous": self._run, "clean": clean, "unclosed": list(self._open)}
                yield _notice("restart", message["run"], **old)
            self._begin(message["run"])
        if (due := _due_before(message)) is None:
            yield message
            return
        if not self._history:
            self._history, self._serial = True, self._serial or due
        self._replay = message.get("replay", self._replay)
        self._held.append(message)
        # Only a status says where replay is, so an event after a gap may have to wait for one.
        if self._replay or due <= self._serial:
            yield from self.release()

    def release(self) -> Iterator[Message]:
        """Hand on what is held, after what is missing before it, or else a notice of that."""
        held, self._held = self._held, []
        for message in held:
            yield from self._recover(_due_before(message) or 0)
            if message["type"] == "status":
                self._states[message["camera"]] = message["state"]
                yield message
            elif message["serial"] > self._serial:
                yield self._count(message)

    def _recover(self, due: int) -> Iterator[Message]:
        while self._serial < due:
            answer = self._fetch(self._replay, self._serial) if self._replay else None
            events = answer["events"] if answer and answer.get("run") == self._run else []
            if not events or events[0]["serial"] <= self._serial:
                yield self._skip(due, "replay did not answer")
                return
            if (forgotten := min(due, events[0]["serial"] - 1)) > self._serial:
                yield self._skip(forgotten, "replay no longer holds them")
            yield from (self._count(event) for event in events if event["serial"] <= due)

    def _count(self, event: Message) -> Message:
        self._serial = event["serial"]
        if event["phase"] in ("early", "confirmed"):
            self._open[event["id"]] = None
        else:
            self._open.pop(event["id"], None)
        return event

    def _skip(self, serial: int, reason: str) -> Message:
        missed, unclosed = serial - self._serial, list(self._open)
        self._serial, self._open = serial, {}
        return _notice("gap", self._run, missed=missed, reason=reason, unclosed=unclosed)


def _due_before(message: Message) -> int | None:
    """The serial of the last event published before this message, if it tells."""
    return message["serial"] - 1 if "serial" in message else message.get("last_serial")


def _notice(kind: str, run: str, **fields: object) -> Message:
    return {"v": VERSION, "type": kind, "run": run, "seq": 0, "camera": "", **fields}

"""Messages as lines: JSON for programs, plain words for people."""

from typing import TextIO

from streamdet.outputs.messages import Message, to_json


class JsonLines:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def __call__(self, message: Message) -> None:
        self._file.write(to_json(message) + "\n")
        self._file.flush()


class PlainLines:
    """A line for each event and proposal, and for each change of a camera's state."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._states: dict[tuple[str, str], str] = {}

    def __call__(self, message: Message) -> None:
        camera = message["run"], message["camera"]
        if message["type"] == "event":
            line = _EVENT.format_map(message)
        elif message["type"] == "proposal":
            line = _PROPOSAL.format_map(message)
        elif message["type"] == "status" and self._states.get(camera) != message["state"]:
            line = self._states[camera] = message["state"]
        else:
            return
        print(printable(f"{message['camera']}  {line}"), file=self._file, flush=True)


_EVENT = (
    "{time:7.2f} s  {phase:<9}  {action:<13}  {confidence:4.0%}  "
    "keyframes {keyframes_seen}/{keyframes_total}  from {start:.1f} to {end:.1f} s"
)
_PROPOSAL = "{time:7.2f} s  proposal   score {score:.2f}  from {start:.1f} to {end:.1f} s"


def describe_notice(notice: Message) -> str:
    if notice["type"] == "gap":
        return f"{notice['missed']} event messages are lost, since {notice['reason']}"
    crash = "" if notice["clean"] else " without being heard to stop, so events may be lost"
    return f"a detector has restarted{crash}"


def printable(text: str) -> str:
    """One line, with no control codes for a terminal to act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

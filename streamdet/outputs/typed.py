"""The messages as types, for subscribers. Testing `message["type"]` narrows `AnyMessage`."""

from typing import Literal, NotRequired, TypedDict


class _Common(TypedDict):
    v: int
    run: str
    seq: int
    camera: str


class _OfFrame(_Common):
    time: float
    captured_at: float


class EventMessage(_OfFrame):
    type: Literal["event"]
    id: str
    phase: Literal["early", "confirmed", "ended", "withdrawn"]
    action: str
    confidence: float
    start: float
    end: float
    keyframes_seen: int
    keyframes_total: int
    box: list[int]
    serial: int
    snapshot: NotRequired[str | None]


class ActionChance(TypedDict):
    probability: float
    keyframes_seen: int


class Region(TypedDict):
    id: int
    box: list[int]
    actions: dict[str, ActionChance]


class PredictionMessage(_OfFrame):
    type: Literal["prediction"]
    regions: list[Region]


class ProposalMessage(_OfFrame):
    type: Literal["proposal"]
    start: float
    end: float
    score: float
    box: list[int]


class StatusMessage(_Common):
    type: Literal["status"]
    state: Literal["connecting", "online", "offline", "stopped"]
    reason: str | None
    time: float | None
    analysed: int
    dropped: int
    analysed_rate: float
    latency: float | None
    overloaded: bool
    event_seqs: dict[str, int]
    last_serial: int
    replay: str


class GapMessage(_Common):
    type: Literal["gap"]
    missed: int
    reason: str
    unclosed: list[str]


class RestartMessage(_Common):
    type: Literal["restart"]
    previous: str
    clean: bool
    unclosed: list[str]


AnyMessage = (
    EventMessage | PredictionMessage | ProposalMessage | StatusMessage | GapMessage | RestartMessage
)

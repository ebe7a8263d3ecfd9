"""Early action detection from cameras. Names load on first use, so subscribers stay light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet.capture.buffer import Frame
    from streamdet.capture.stream import open_source
    from streamdet.detector import Detector
    from streamdet.errors import StreamdetError
    from streamdet.events import Event
    from streamdet.model import Model, load_model
    from streamdet.outputs.subscriber import AsyncSubscriber, Subscriber
    from streamdet.proposals.candidates import Proposal
    from streamdet.proposals.search import Segment, propose
    from streamdet.recogniser import Result
    from streamdet.training.trainer import train

__version__ = "0.3.0"
__all__ = [
    "AsyncSubscriber",
    "Detector",
    "Event",
    "Frame",
    "Model",
    "Proposal",
    "Result",
    "Segment",
    "StreamdetError",
    "Subscriber",
    "load_model",
    "open_source",
    "propose",
    "train",
]

_HOMES = {
    "AsyncSubscriber": "outputs.subscriber",
    "Detector": "detector",
    "Event": "events",
    "Frame": "capture.buffer",
    "Model": "model",
    "Proposal": "proposals.candidates",
    "Result": "recogniser",
    "Segment": "proposals.search",
    "StreamdetError": "errors",
    "Subscriber": "outputs.subscriber",
    "load_model": "model",
    "open_source": "capture.stream",
    "propose": "proposals.search",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamdet' has no attribute {name!r}")
    return getattr(import_module(f"streamdet.{_HOMES[name]}"), name)

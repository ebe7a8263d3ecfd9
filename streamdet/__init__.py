"""Early action detection from cameras. Names load on first use, so subscribers stay light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet.capture.stream import Frame, open_source
    from streamdet.detector import Detector
    from streamdet.errors import StreamdetError
    from streamdet.events import Event
    from streamdet.model import Model, load_model
    from streamdet.outputs.subscriber import Subscriber
    from streamdet.recogniser import Result
    from streamdet.training.trainer import train

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "Event",
    "Frame",
    "Model",
    "Result",
    "StreamdetError",
    "Subscriber",
    "load_model",
    "open_source",
    "train",
]

_HOMES = {
    "Detector": "detector",
    "Event": "events",
    "Frame": "capture.stream",
    "Model": "model",
    "Result": "recogniser",
    "StreamdetError": "errors",
    "Subscriber": "outputs.subscriber",
    "load_model": "model",
    "open_source": "capture.stream",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamdet' has no attribute {name!r}")
    return getattr(import_module(f"streamdet.{_HOMES[name]}"), name)

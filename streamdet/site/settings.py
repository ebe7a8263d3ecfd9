"""What a site is told, from the command line or from its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamdet.capture.decoder import ANALYSIS_RATE
from streamdet.capture.source import Source
from streamdet.detector import Detector
from streamdet.features.zones import Polygon
from streamdet.model import Model
from streamdet.recogniser import USUAL_SENSITIVITY


@dataclass(frozen=True)
class CameraSettings:
    source: Source
    model: str | Path | Model | None = None  # None for the shipped one that suits the source
    sensitivity: float = USUAL_SENSITIVITY
    watch: Sequence[Polygon] = ()
    ignore: Sequence[Polygon] = ()
    rate: float = ANALYSIS_RATE
    realtime: bool = False
    loop: bool = False
    proposals: bool = False
    awaited: bool = False  # a webcam that is absent at the start is retried, as a URL always is

    @property
    def chosen_model(self) -> str | Path | Model:
        return self.model or ("gestures" if self.source.kind == "webcam" else "interactions")

    def detector(self, model: Model) -> Detector:
        return Detector(
            model,
            sensitivity=self.sensitivity,
            watch=self.watch,
            ignore=self.ignore,
            proposals=self.proposals,
        )


def polygon(corners: Polygon) -> Polygon:
    """Two corners stand for a rectangle."""
    if len(corners) != 2:
        return corners
    (x1, y1), (x2, y2) = corners
    return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]

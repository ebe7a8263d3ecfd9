"""Drawing a result on its frame: boxes, probabilities and keyframe progress."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamdet.predictions import RegionPrediction
from streamdet.recogniser import Result

WIDTH = 800
ROW, PANEL = 24, 270
SHOWN_ACTIONS = 3
LIKELY = 0.5
SHOWN_POSELETS = 3

_WHITE, _GREY, _DARK = (255, 255, 255), (150, 150, 150), (35, 35, 35)
_GREEN, _AMBER = (90, 200, 60), (40, 180, 255)


def draw(image: np.ndarray, result: Result, keyframes: int, caption: Sequence[str]) -> np.ndarray:
    """A copy of the frame at a size that suits a screen, with the caption's lines beneath."""
    scale = min(WIDTH / image.shape[1], 0.75 * WIDTH / image.shape[0])
    picture = cv2.resize(image, None, fx=scale, fy=scale)
    for region in reversed(result.regions):
        _draw_region(picture, region, scale, keyframes)
    strip = np.full((ROW * len(caption), picture.shape[1], 3), _DARK, np.uint8)
    for row, line in enumerate(caption):
        _write(strip, line, 8, ROW * row)
    return np.vstack([picture, strip])


def _draw_region(picture: np.ndarray, region: RegionPrediction, scale: float, total: int) -> None:
    def outline(box: Sequence[float], colour: tuple[int, int, int], width: int) -> None:
        x1, y1, x2, y2 = (round(edge * scale) for edge in box)
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, width)

    ranked = sorted(region.actions.items(), key=lambda item: -item[1].probability)[:SHOWN_ACTIONS]
    likely = ranked[0][1].probability > LIKELY
    outline(region.box, _GREEN if likely else _GREY, 2)
    if likely:
        for poselet in np.argsort(-region.activations)[:SHOWN_POSELETS]:
            outline(region.poselet_boxes[poselet], _AMBER, 1)
    left = max(0, min(round(region.box[0] * scale), picture.shape[1] - PANEL))
    top = max(0, round(region.box[1] * scale) - ROW * len(ranked))
    for row, (name, action) in enumerate(ranked):
        y = top + ROW * row
        cv2.rectangle(picture, (left, y), (left + PANEL, y + ROW), _DARK, cv2.FILLED)
        bar = (left + round(PANEL * action.probability), y + ROW)
        cv2.rectangle(picture, (left, y + ROW - 3), bar, _GREEN, cv2.FILLED)
        _write(picture, f"{action.probability:.0%} {name}", left + 6, y)
        for n in range(total):
            centre = (left + PANEL - 14 * (total - n), y + ROW // 2)
            colour, width = (_GREEN, cv2.FILLED) if n < action.keyframes_seen else (_GREY, 1)
            cv2.circle(picture, centre, 5, colour, width, cv2.LINE_AA)


def _write(picture: np.ndarray, text: str, x: int, top: int) -> None:
    origin = (x, top + ROW - 8)
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA)

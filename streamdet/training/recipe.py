"""The choices that a user has in training."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from streamdet.errors import StreamdetError
from streamdet.training.drawn import DrawnBox, read_boxes
from streamdet.training.labels import Video

KINDS = ("templates", "bags", "both")
MOST_KEYFRAMES = 8


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    keyframes: int = 4
    poselets: str = "templates"
    boxes: tuple[DrawnBox, ...] = ()

    @staticmethod
    def of(
        videos: Sequence[Video],
        seed: int,
        keyframes: int,
        poselets: str,
        boxes: str | os.PathLike[str] | None,
    ) -> "Recipe":
        return Recipe(seed, keyframes, poselets, read_boxes(boxes, videos) if boxes else ())

    def __post_init__(self) -> None:
        if self.keyframes not in range(1, MOST_KEYFRAMES + 1):
            raise StreamdetError(f"keyframes is {self.keyframes!r}; give 1 to {MOST_KEYFRAMES}")
        if self.poselets not in KINDS:
            raise StreamdetError(f"poselets is {self.poselets!r}; give one of {', '.join(KINDS)}")

"""Named poselet boxes that a user draws, from their CSV file to sketches for the learner."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamdet.boxes import Box, overlap
from streamdet.errors import StreamdetError
from streamdet.poselets.samples import Sketch, WeakBox
from streamdet.training.examples import Example
from streamdet.training.labels import Video, name_key, usual_spellings
from streamdet.training.sheet import CORNERS, read_records

LEAST_BOXES = 2
MOST_BOXES = 200  # of one poselet
MOST_POSELETS = 256
NEAR = 0.2  # seconds from a box to the analysed frame that stands for it

_COLUMNS = ("video", "poselet", "time", *CORNERS)

log = logging.getLogger(__name__)


class DrawnBox(NamedTuple):
    poselet: str
    video: Path
    time: float
    box: Box
    origin: str


def read_boxes(path: str | os.PathLike[str], videos: Sequence[Video]) -> tuple[DrawnBox, ...]:
    listed, boxes = {video.path for video in videos}, []
    for record in read_records(Path(path), _COLUMNS, _COLUMNS):
        video, time, box = record.video().resolve(), record.number("time"), record.box()
        assert time is not None and box is not None  # both are required
        if video not in listed:
            raise StreamdetError(f"{record.origin}: {video.name} is not in DATA; list it there too")
        boxes.append(DrawnBox(record.cells["poselet"], video, time, box, record.origin))
    spelling = usual_spellings(box.poselet for box in boxes)
    distinct = {
        (name_key(box.poselet), *box[1:4]): box._replace(poselet=spelling[name_key(box.poselet)])
        for box in boxes
    }
    counts = Counter(box.poselet for box in distinct.values())
    if len(counts) > MOST_POSELETS:
        raise StreamdetError(f"{path} names {len(counts)} poselets; give {MOST_POSELETS} at most")
    for name, count in counts.items():
        if not LEAST_BOXES <= count <= MOST_BOXES:
            raise StreamdetError(
                f"{path} has {count} of the poselet {name!r}; "
                f"give {LEAST_BOXES} to {MOST_BOXES} boxes of each, better 10 or more"
            )
    return tuple(distinct.values())


def sketch_drawn(
    boxes: Sequence[DrawnBox], examples: Sequence[Example], labels: np.ndarray, folds: np.ndarray
) -> list[Sketch]:
    """`examples` are as filmed. Boxes in other videos, as those of a left-out group, are unused."""
    by_video = defaultdict(list)
    for i, example in enumerate(examples):
        by_video[example.video.path].append(i)
    found: dict[str, list[tuple[WeakBox, int]]] = defaultdict(list)
    for poselet, video, time, box, origin in boxes:
        if video not in by_video:
            continue
        if not 0 <= time <= (duration := examples[by_video[video][0]].footage.duration) + NEAR:
            raise StreamdetError(
                f"{origin}: {time:g} s lies outside the video, which lasts {duration:.2f} s; "
                "give seconds from its start"
            )
        nearby = [
            (abs(examples[i].times[frame] - time), i, frame)
            for i in by_video[video]
            for frame in np.flatnonzero(abs(examples[i].times - time) <= NEAR)
            if overlap(box, examples[i].boxes[frame])
        ]
        if not nearby:
            log.warning("%s: passing over this box, since nothing moves in it", origin)
            continue
        _, i, frame = min(nearby)
        (cells,) = examples[i].cells(np.array([frame]))
        found[poselet].append((WeakBox(cells, np.array(box), folds[i]), labels[i]))
    return [
        Sketch(name, [box for box, _ in pairs], frozenset(a for _, a in pairs), True, drawn=True)
        for name, pairs in sorted(found.items())
    ]

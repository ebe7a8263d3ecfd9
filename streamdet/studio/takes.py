"""From frames in memory to a clip: trimmed to its motion, with each frame at its true time."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.boxes import Box
from streamdet.errors import StreamdetError
from streamdet.features.observer import Observer
from streamdet.studio.ring import Still

MARGIN = 0.3  # seconds around the motion: a region needs a few frames to appear
STIRRING = 0.12  # of the take's strong motion, under which someone only sways
TWITCH = 0.08  # of all the motion, under which a burst before or after the rest is left out
LEAST_MOTION = 0.5  # seconds: less has no room for a chain of keyframes
TICKS = 1000  # a second, in the file


class Trimmed(NamedTuple):
    stills: list[Still]
    cut_off: bool  # whether the motion went on to the very end


def trim(stills: Sequence[Still]) -> Trimmed:
    observer, times = Observer(), np.array([still.time for still in stills])
    seen = (observer.update(still.image(), still.time) for still in stills)
    motion = np.array([sum(view.region.motion for view in views) for views in seen])
    strong = np.percentile(motion[motion > 0], 90) if motion.any() else 0
    moving = np.flatnonzero(motion > STIRRING * strong)
    bursts = np.split(moving, np.flatnonzero(np.diff(times[moving]) > MARGIN) + 1)
    bursts = [burst for burst in bursts if motion[burst].sum() > TWITCH * motion[moving].sum()]
    start, end = (times[bursts[0][0]], times[bursts[-1][-1]]) if bursts else (0, 0)
    if end - start < LEAST_MOTION:
        raise StreamdetError("too little moved in that take; make the movement larger or longer")
    kept = [still for still in stills if start - MARGIN <= still.time <= end + MARGIN]
    return Trimmed(kept, bool(motion[-2:].min() > strong / 3))


def crop(stills: Sequence[Still], box: Box) -> list[Still]:
    """Only what happens in and around the box."""
    scale = stills[0].image().shape[1] / stills[0].size[0]
    margin = 0.15 * (box[3] - box[1]) * np.array([-1, -1, 1, 1])
    x1, y1, x2, y2 = ((box + margin) * scale).clip(0).astype(int)
    return [Still.of(still.image()[y1:y2, x1:x2], still.time) for still in stills]


def write_take(path: Path, stills: Sequence[Still]) -> None:
    """The JPEGs go into Matroska as they are. The file appears whole or not at all."""
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")  # FFmpeg goes by the suffix
    height, width = stills[0].image().shape[:2]
    codec, raw = cv2.VideoWriter.fourcc(*"MJPG"), [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1]
    try:
        writer = cv2.VideoWriter(str(partial), cv2.CAP_FFMPEG, codec, TICKS, (width, height), raw)
        for still in stills:
            writer.set(cv2.VIDEOWRITER_PROP_PTS, round((still.time - stills[0].time) * TICKS))
            writer.set(cv2.VIDEOWRITER_PROP_KEY_FLAG, 1)
            writer.write(np.frombuffer(still.jpeg, np.uint8)[None])
        writer.release()
        # OpenCV reports no failure to write.
        if not partial.exists() or partial.stat().st_size < sum(len(s.jpeg) for s in stills):
            raise StreamdetError(f"cannot write in {path.parent}; check the free space")
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

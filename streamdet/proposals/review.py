"""Files for reviewing segments: labels to fill in, and clips."""

import csv
import heapq
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamdet.capture.decoder import Decoder
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import printable
from streamdet.progress import Progress
from streamdet.proposals.search import Segment, open_recording

CLIP_RATE = 30.0  # the most frames a second


class Still(NamedTuple):
    segment: int
    image: np.ndarray
    rate: float  # frames a second
    is_last: bool  # of its segment


def caption(segment: Segment) -> str:
    span = f"{_clock(segment.start)} to {_clock(segment.end)}"
    return printable(f"{segment.score:.2f}  {span}  {segment.video}")


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def write_labels(path: Path, segments: Sequence[Segment]) -> None:
    """A new CSV file that `train` reads once its actions are filled in."""
    # The mark tells Excel that this is UTF-8; quotes hold where it takes ";" for the separator.
    with path.open("x", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["video", "action", "start", "end", "group", "rank", "score"])
        for rank, one in enumerate(segments, 1):
            video = _from_folder(path.parent, Path(one.video))
            writer.writerow([video, "", one.start, one.end, "", rank, round(one.score, 4)])


def _from_folder(folder: Path, video: Path) -> str:
    video = video.parent.resolve() / video.name
    with suppress(ValueError):  # on another drive
        video = Path(os.path.relpath(video, folder.resolve()))
    # A spreadsheet would take "=1+1.mp4" for a formula, and the reader strips spaces.
    return re.sub(r"^(?=[-=+@'\s])", "./", video.as_posix())


def write_clips(folder: Path, segments: Sequence[Segment], progress: Progress) -> None:
    """An MP4 file for each segment, named by its rank, video and start."""
    writers: dict[int, cv2.VideoWriter] = {}
    try:
        for i, image, rate, is_last in frames_at(segments, _every_frame, progress):
            if i not in writers:
                stem = re.sub(r"[^\w-]+", "_", Path(segments[i].video).stem)[:48]
                rank = str(i + 1).zfill(len(str(len(segments))))
                path = folder / f"{rank}-{stem}-{segments[i].start:.0f}s.mp4"
                writers[i] = _open_clip(path, rate, image)
            writers[i].write(image)
            if is_last:
                writers.pop(i).release()
    finally:
        for writer in writers.values():
            writer.release()


def _every_frame(segment: Segment, rate: float) -> np.ndarray:
    return segment.start + np.arange(max(1, round((segment.end - segment.start) * rate))) / rate


def _open_clip(path: Path, rate: float, image: np.ndarray) -> cv2.VideoWriter:
    code, size = cv2.VideoWriter.fourcc(*"mp4v"), (image.shape[1], image.shape[0])
    writer = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, code, rate, size)
    if not writer.isOpened():
        raise StreamdetError(f"cannot write {path}; check the folder and the free space")
    return writer


def frames_at(
    segments: Sequence[Segment],
    times_of: Callable[[Segment, float], np.ndarray],
    progress: Progress,
) -> Iterator[Still]:
    """The frames at the times that `times_of` picks for a segment, given the video's rate.

    Videos are decoded from the start, since seeking goes astray in damaged or uneven ones.
    """

    def wanted(i: int, rate: float) -> Iterator[tuple[float, int, bool]]:
        times = times_of(segments[i], rate)
        yield from ((time, i, time == times[-1]) for time in times)

    by_video = defaultdict(list)
    for i, segment in enumerate(segments):
        by_video[segment.video].append(i)
    for video, own in by_video.items():
        with open_recording(video) as decoder:
            rate, total = min(decoder.fps, CLIP_RATE), max(segments[i].end for i in own)
            frames = iter(progress(_frames(decoder), desc="Cutting", total=round(total * rate)))
            image, coming = next(frames)[0], next(frames, None)
            for time, i, is_last in heapq.merge(*(wanted(i, rate) for i in own)):
                while coming and coming[1] <= time + 0.5 / rate:
                    image, coming = coming[0], next(frames, None)
                yield Still(i, image, rate, is_last)


def _frames(decoder: Decoder) -> Iterator[tuple[np.ndarray, float]]:
    with suppress(StreamdetError):  # the search has told of a truncation
        yield from decoder.frames(CLIP_RATE)

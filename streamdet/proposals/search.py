"""Searching recordings for the segments worth a look."""

import heapq
import logging
import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from streamdet.boxes import Box
from streamdet.capture.decoder import ANALYSIS_RATE, Decoder
from streamdet.capture.source import parse_source
from streamdet.errors import StreamdetError
from streamdet.features.observer import Observer
from streamdet.model import Model, load_model
from streamdet.progress import Item, Progress, silent
from streamdet.proposals.candidates import Proposal
from streamdet.proposals.dictionary import LEARNERS, Judge
from streamdet.proposals.proposer import Proposer, Slider, Suppressor

READ_AHEAD = 4  # frames

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segment:
    video: str  # as it was given
    start: float
    end: float
    score: float  # 0 to 1, comparable across videos; from 0.5 it scores as an action
    box: Box


def propose(
    *videos: str | os.PathLike[str],
    model: Model | str | os.PathLike[str] = "interactions",
    top: int | None = None,
    least_score: float = 0.0,
    learner: str = LEARNERS[0],
    progress: Progress = silent,
) -> list[Segment]:
    """The segments of all the videos in one ranking, best first."""
    if top is not None and top < 1:
        raise StreamdetError(f"top is {top}; give 1 or more")
    if not 0 <= least_score <= 1:
        raise StreamdetError(f"the least score is {least_score}; give 0 to 1")
    judge = Judge((model if isinstance(model, Model) else load_model(model)).dictionary, learner)
    names = distinct(videos)
    for name in names[1:]:  # a wrong name is refused before the long work
        open_recording(name).close()
    found = (
        Segment(name, round(one.start, 2), round(one.end, 2), one.score, one.box)
        for name in names
        for one in _search(name, judge, least_score, progress)
    )
    return best(found, top)


def best(segments: Iterable[Segment], top: int | None) -> list[Segment]:
    def rank(segment: Segment) -> float:
        return -segment.score

    return sorted(segments, key=rank) if top is None else heapq.nsmallest(top, segments, key=rank)


def distinct(videos: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Each file once, by the first of its names."""
    names: dict[str, str] = {}
    for video in videos:
        names.setdefault(os.path.realpath(video), os.fspath(video))
    return list(names.values())


def open_recording(name: str) -> Decoder:
    if not Path(name).exists() and (source := parse_source(name)).kind != "file":
        raise StreamdetError(f"{source.shown} is not a file; for a camera, use run --proposals")
    return Decoder(parse_source(Path(name)))


def _search(name: str, judge: Judge, least_score: float, progress: Progress) -> Iterator[Proposal]:
    suppressor = Suppressor(judge.lengths[-1], least_score)
    observer, proposer = Observer(), Proposer(judge, Slider(judge.lengths), suppressor)
    with open_recording(name) as decoder, closing(_read_ahead(_readable(decoder))) as frames:
        total = round(decoder.declared_duration * min(ANALYSIS_RATE, decoder.fps))
        for image, time in progress(frames, desc=Path(name).name, total=total):
            yield from proposer.update(observer.update(image, time), time)
    if decoder.duration < judge.lengths[0]:
        words = "%s lasts %.1f s, less than the model's shortest candidate (%.1f s); judged whole"
        log.warning(words, name, decoder.duration, judge.lengths[0])
    yield from proposer.finish(decoder.duration)


def _readable(decoder: Decoder) -> Iterator[tuple[np.ndarray, float]]:
    time = 0.0
    try:
        for image, time in decoder.frames():
            yield image, time
    except StreamdetError as error:
        if not time:
            raise
        log.warning("%s. What came before was searched", error)


def _read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Decode on a second core. Closing waits for it, as a release during a read would crash."""
    with ThreadPoolExecutor(1) as pool:

        def read() -> list[Item]:
            return list(islice(items, READ_AHEAD))

        coming = pool.submit(read)
        while batch := coming.result():
            coming = pool.submit(read)
            yield from batch

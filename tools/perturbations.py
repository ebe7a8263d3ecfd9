"""Ways to spoil a video on its way to the detector, for measuring what a model withstands."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.training.labels import Video

Frames = Iterator[tuple[np.ndarray, float]]
Perturbation = Callable[[Video], tuple[Video, Frames]]  # the video's labels may have to follow

NOISE = 5.0  # grey levels


def frames_of(path: Path, rate: float | None = 15) -> Frames:
    with Decoder(parse_source(path)) as decoder:
        yield from decoder.frames(rate)


def at_10_fps(video: Video) -> tuple[Video, Frames]:
    return video, frames_of(video.path, 10)


def half_dropped(video: Video) -> tuple[Video, Frames]:
    rng = np.random.default_rng(video.path.stat().st_size)
    return video, (frame for frame in frames_of(video.path, None) if rng.random() < 0.5)


def resized(factor: float) -> Perturbation:
    def perturb(video: Video) -> tuple[Video, Frames]:
        rows = [
            replace(row, box=row.box and tuple(np.multiply(row.box, factor))) for row in video.rows
        ]
        way = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
        return replace(video, rows=tuple(rows)), (
            (cv2.resize(image, None, fx=factor, fy=factor, interpolation=way), time)
            for image, time in frames_of(video.path)
        )

    return perturb


def cluttered(scenery: Path) -> Perturbation:
    """A composite's plain ground becomes the first frame of `scenery`, and noise is added."""
    picture, _ = next(frames_of(scenery))

    def frames(video: Video) -> Frames:
        rng, noise = np.random.default_rng(0), None
        for image, time in frames_of(video.path):
            if noise is None:
                ground, behind = np.median(image, (0, 1)), cv2.resize(picture, image.shape[1::-1])
                noise = rng.normal(0, NOISE, (2 * len(image), *image.shape[1:])).astype(np.int16)
            plain = cv2.inRange(image, ground - 3, ground + 3)
            share = cv2.blur(cv2.erode(plain, np.ones((15, 15))), (15, 15)) / np.float32(255)
            mixed = cv2.blendLinear(behind, image, share, 1 - share)
            grain = noise[rng.integers(len(image)) :][: len(image)]
            yield cv2.add(mixed, grain, dtype=cv2.CV_8U), time

    return lambda video: (video, frames(video))


def seated(video: Video) -> tuple[Video, Frames]:
    """A 640×480 clip of `gestures`, cut to head, shoulders and chest as a laptop sees them."""
    return video, (
        (cv2.resize(image[60:330, 130:490], (640, 480)), time)
        for image, time in frames_of(video.path)
    )

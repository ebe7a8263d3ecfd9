"""A figure making a list of motions in a cluttered room. A seed decides how both look."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamdet.demo.figure import Figure
from streamdet.demo.motions import MOTIONS, Motion

WIDTH, HEIGHT, FPS = 640, 480, 30
DEMO_GESTURES = ("wave", "arms_sideways", "arms_forward")
DEMO_SEED = 0  # the shipped model's rendered takes use other seeds

Span = tuple[float, float]


class Scene:
    def __init__(self, motions: Sequence[str], seed: int, pause: float = 2.0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._room = _room(rng)
        height = rng.uniform(300, 480)
        self._figure = Figure(rng, height)
        self._neck = np.array([WIDTH * rng.uniform(0.42, 0.58), height * rng.uniform(0.42, 0.5)])
        self._motions: list[Motion] = [MOTIONS[name](rng) for name in motions]
        lengths = rng.uniform(2.0, 3.4, len(motions))
        ends = np.cumsum(lengths + pause)
        self.spans: list[Span] = list(zip((ends - lengths).tolist(), ends.tolist(), strict=True))
        self.duration = self.spans[-1][1] + pause

    def frames(self) -> Iterator[np.ndarray]:
        noise = self._rng.integers(0, 5, (HEIGHT + 64, WIDTH, 3), np.uint8)
        sway, pace = self._rng.uniform(0.5, 4), self._rng.uniform(0.8, 2)
        for time in np.arange(0, self.duration, 1 / FPS):
            current = max(0, sum(start <= time for start, _ in self.spans) - 1)
            start, end = self.spans[current]
            image = self._room.copy()
            neck = self._neck + sway * np.sin(pace * time * np.array([1, 1.7])) * (1, 0.3)
            self._figure.draw(image, neck, self._motions[current]((time - start) / (end - start)))
            top = self._rng.integers(64)
            yield cv2.add(cv2.blur(image, (3, 3)), noise[top : top + HEIGHT])


def record(path: Path, motions: Sequence[str], seed: int, pause: float = 2.0) -> list[Span]:
    """Write the scene as an AVI file, and return when each motion starts and ends."""
    scene = Scene(motions, seed, pause)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, (WIDTH, HEIGHT))
    for image in scene.frames():
        writer.write(image)
    writer.release()
    return scene.spans


def _room(rng: np.random.Generator) -> np.ndarray:
    light = rng.uniform(110, 235) + rng.normal(0, 12, (3, 4, 1)) + rng.normal(0, 10, 3)
    room = cv2.resize(light.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT))
    for _ in range(rng.integers(4, 25)):
        corner, size = rng.integers(-40, (WIDTH, HEIGHT)), rng.integers(8, 180, 2)
        colour = (rng.uniform(40, 230) + rng.normal(0, 18, 3)).tolist()
        thickness = int(rng.choice([cv2.FILLED, cv2.FILLED, 4]))
        cv2.rectangle(room, corner.tolist(), (corner + size).tolist(), colour, thickness)
    return room

"""Drawn scenes of what most cameras see all day: people passing, loitering, and things driving by.

They are background for every model, so that one taught without any is still quiet.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from streamdet.training.labels import Video

SCENES, SECONDS, FPS = 32, 3.0, 15
WIDTH, HEIGHT = 240, 180
_SUBPIXEL = 4  # bits, so that slow movement is smooth

# Thick lines, as (from, to, width, grey), in the heights of the thing and from its middle.
Stroke = tuple[np.ndarray, np.ndarray, float, float]
Shape = Callable[[float], list[Stroke]]  # of the time


def bustle(folder: Path) -> list[Video]:
    """The scenes, drawn into this folder unless they are there."""
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    paths = [folder / f"bustle-{version}-{seed}.avi" for seed in range(SCENES)]
    for seed, path in enumerate(paths):
        if not path.exists():
            partial = str(folder / f"{uuid.uuid4().hex}.avi")
            writer = cv2.VideoWriter(partial, cv2.VideoWriter.fourcc(*"MJPG"), FPS, (WIDTH, HEIGHT))
            for image in _frames(seed):
                writer.write(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
            writer.release()
            Path(partial).replace(path)
    return [Video(path, path.stem, ()) for path in paths]


def _frames(seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    ground = np.full((HEIGHT, WIDTH), rng.uniform(70, 200), np.uint8)
    for _ in range(rng.integers(20)):
        corner, size = rng.integers(-20, (WIDTH, HEIGHT)), rng.integers(3, 90, 2)
        cv2.rectangle(ground, corner.tolist(), (corner + size).tolist(), rng.uniform(50, 220), -1)
    kind, most, heights = _KINDS[seed % len(_KINDS)]
    height = rng.uniform(*heights)
    # The scenes of one kind head all ways in turn; any further mover heads where it likes.
    headings = [seed // len(_KINDS) * 3 * np.pi / 4, *rng.uniform(0, 7, rng.integers(most))]
    movers = [(*kind(rng, heading), rng.uniform(0.3, 0.7, 2)) for heading in headings]
    for time in np.arange(-SECONDS / 2, SECONDS / 2, 1 / FPS):
        image = ground.copy()
        for shape, (across, down, nearer), middle in movers:
            size = height * np.exp(nearer * time)
            place = middle * (WIDTH, HEIGHT) + height * time * np.array([across, down])
            for start, end, width, grey in shape(time):
                a, b = (
                    np.round((place + size * p) * 2**_SUBPIXEL).astype(int) for p in (start, end)
                )
                thickness = max(1, round(width * size))
                cv2.line(image, a.tolist(), b.tolist(), grey, thickness, cv2.LINE_AA, _SUBPIXEL)
        yield cv2.GaussianBlur(image, (3, 3), 0)


def _person(rng: np.random.Generator, stride: float, beat: float, sway: float) -> Shape:
    """Limbs swing by `stride` radians, `beat` radians a second; the trunk leans by `sway`."""
    shirt, trousers, skin = rng.uniform(10, 245), rng.uniform(10, 140), rng.uniform(70, 220)
    build, phase, elbow = rng.uniform(0.12, 0.22), rng.uniform(0, 7), rng.uniform(0.3, 2) * stride
    slow = rng.uniform(1, 3)

    def along(angle: float, length: float) -> np.ndarray:
        return length * np.array([np.sin(angle), np.cos(angle)])

    def strokes(time: float) -> list[Stroke]:
        lean = sway * np.sin(slow * time + phase)
        shift, bob = sway * np.sin(0.7 * slow * time), stride * np.cos(2 * beat * time)
        hip = np.array([0.3 * shift, 0.02 * bob])
        neck = hip - along(lean, 0.28)
        drawn = [(hip, neck + along(lean, 0.04), build, shirt)]
        drawn.append((neck - along(lean, 0.11), neck - along(lean, 0.13), 0.11, skin))
        for side in (-1, 1):
            swing, lift = (side * wave(beat * time + phase) for wave in (np.sin, np.cos))
            knee = hip + along(stride * swing + 0.08 * side, 0.24)
            foot = knee + along(stride * (swing - 1.5 * max(lift, 0)), 0.24)
            joint = neck + along(0.25 * side * (build > 0.17) - stride * swing, 0.17)
            hand = joint + along(elbow - stride * swing, 0.17)
            drawn += [(hip, knee, 0.09, trousers), (knee, foot, 0.07, trousers)]
            drawn += [(neck, joint, 0.06, 0.85 * shirt), (joint, hand, 0.045, skin)]
        return drawn

    return strokes


def _passer_by(rng: np.random.Generator, heading: float) -> tuple[Shape, np.ndarray]:
    speed = rng.uniform(0.4, 1.8)
    across = np.sign(np.cos(heading)) * abs(np.cos(heading)) ** 0.5
    shape = _person(rng, across * (0.2 + 0.3 * speed), 4 + 3 * speed, 0.03)
    return shape, speed * np.array([across, 0.2 * np.sin(heading), 0.15 * np.sin(heading)])


def _loiterer(rng: np.random.Generator, heading: float) -> tuple[Shape, np.ndarray]:
    shape = _person(rng, rng.uniform(-0.25, 0.25), rng.uniform(2, 5), rng.uniform(0.05, 0.3))
    return shape, rng.uniform(0.03, 0.2) * np.array([np.cos(heading), 0, np.sin(heading)])


def _vehicle(rng: np.random.Generator, heading: float) -> tuple[Shape, np.ndarray]:
    ahead = np.array([np.cos(heading), np.sin(heading)])
    aside, width = ahead[::-1] * (1, -1), rng.uniform(0.3, 0.55)
    strokes = [(-0.3 * ahead, 0.3 * ahead, width, rng.choice([20.0, 240.0]))]
    for _ in range(rng.integers(3, 9)):
        middle = rng.uniform(-0.4, 0.4) * ahead + rng.uniform(-0.2, 0.2) * width * aside
        reach = rng.uniform(0.1, 0.3) * (width * aside if rng.random() < 0.7 else ahead)
        strokes.append(
            (middle - reach, middle + reach, rng.uniform(0.03, 0.2), rng.uniform(0, 255))
        )
    return lambda _: strokes, rng.uniform(0.3, 1.1) * np.append(ahead, 0)


# Each kind of scene: what moves, how many at most, and their height in pixels.
_KINDS = (
    (_passer_by, 1, (70, 200)),
    (_passer_by, 4, (45, 110)),
    (_vehicle, 1, (50, 160)),
    (_loiterer, 2, (120, 320)),
)

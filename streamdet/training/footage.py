"""A video as the observer saw it, kept on disk so that it is decoded only once."""

import hashlib
import os
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from streamdet.capture.decoder import ANALYSIS_RATE, Decoder
from streamdet.capture.source import parse_source
from streamdet.features.cells import LEVELS, Cells
from streamdet.features.histograms import CHANNELS
from streamdet.features.observer import Observer, View
from streamdet.features.regions import MOST_REGIONS, Region
from streamdet.files import replacing
from streamdet.progress import Progress, in_parallel
from streamdet.training.labels import Video
from streamdet.training.variations import AS_FILMED, Variation

LONG_VIDEO = 120.0  # seconds past which a video gets a progress bar of its own
CACHE_BYTES = 4 * 2**30
IN_USE_SECONDS = 24 * 3600  # another run may still be reading what was used this recently

_VIEW = np.dtype(
    [
        ("time", "f8"),
        ("id", "i8"),
        ("box", "f8", 4),
        ("motion", "f8"),
        ("levels", "f4", (LEVELS, 5)),
        ("offset", "i8"),
        ("length", "i8"),
    ]
)


@dataclass(frozen=True, eq=False)
class Footage:
    duration: float
    times: np.ndarray  # of every analysed frame
    views: np.ndarray  # one _VIEW record for each region of each frame, in time order
    cells_file: Path

    def cells(self, indices: Iterable[int]) -> Iterator[Cells]:
        """Those of a region at rest are the same object, as they were live."""
        with self.cells_file.open("rb") as file:

            @lru_cache(MOST_REGIONS)
            def read(offset: int, length: int, levels: bytes) -> Cells:
                values = np.empty((length // CHANNELS, CHANNELS), np.uint8)
                file.seek(offset)
                file.readinto(values.data)
                return Cells(values, np.frombuffer(levels, "f4").reshape(LEVELS, 5).copy())

            for view in map(self.views.__getitem__, indices):
                yield read(view["offset"], view["length"], view["levels"].tobytes())

    def replay(self) -> Iterator[tuple[list[View], float]]:
        """What `Observer.update` returned for each frame, with the frame's time."""
        cells = self.cells(range(len(self.views)))
        ends = np.searchsorted(self.views["time"], self.times, side="right")
        for moment, views in zip(self.times, np.split(self.views, ends[:-1]), strict=True):
            regions = [Region(int(v["id"]), tuple(v["box"].tolist()), v["motion"]) for v in views]
            yield [View(region, next(cells)) for region in regions], float(moment)


def watch(
    decoder: Decoder, progress: Progress, variation: Variation = AS_FILMED
) -> Iterator[tuple[list[View], float]]:
    """As `Footage.replay`, straight from a video."""
    observer = Observer()
    frames: Iterable[tuple[np.ndarray, float]] = decoder.frames()
    if decoder.declared_duration > LONG_VIDEO:
        total = round(decoder.declared_duration * min(ANALYSIS_RATE, decoder.fps))
        frames = progress(frames, desc="A long video", total=total)
    for image, moment in frames:
        if any(start <= moment <= end for start, end in variation.spans):
            yield observer.update(*variation.apply(image, moment)), moment
        elif all(moment > end for _, end in variation.spans):
            break


def cache_folder() -> Path:
    folder = Path(os.environ.get("STREAMDET_CACHE") or platformdirs.user_cache_dir("streamdet"))
    (folder / "features").mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / "features"


def observe_all(videos: Sequence[Video], progress: Progress) -> list[Footage]:
    return observe_takes([(video, AS_FILMED) for video in videos], progress)


def observe_takes(takes: Sequence[tuple[Video, Variation]], progress: Progress) -> list[Footage]:
    """Times and region boxes are those of the video as filmed, so that its labels hold."""
    folder = cache_folder()

    def read(take: tuple[Video, Variation]) -> Footage:
        video, variation = take
        footage = _cached(video.path, variation, folder, progress)
        for label in video.rows:
            label.span(footage.duration)  # refuse a bad span before the long work
        return footage

    footage = in_parallel(read, takes, "Reading videos", progress)
    _prune(folder)
    return footage


def _cached(path: Path, variation: Variation, folder: Path, progress: Progress) -> Footage:
    stat = path.stat()
    identity = repr(
        (str(path.resolve()), stat.st_size, stat.st_mtime_ns, variation, _feature_code())
    )
    cells_file = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.cells"
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        cells_file.with_suffix(".npz").open("rb") as file,
    ):
        index = np.load(file)
        footage = Footage(float(index["duration"]), index["times"], index["views"], cells_file)
        if cells_file.stat().st_size == _bytes_needed(footage.views):
            cells_file.touch()
            return footage
    return _observe(path, variation, cells_file, progress)


def _bytes_needed(views: np.ndarray) -> int:
    return int((views["offset"] + views["length"]).max(initial=0))


def _observe(path: Path, variation: Variation, cells_file: Path, progress: Progress) -> Footage:
    times, records = [], []
    written: dict[int, tuple[Cells, int]] = {}  # each region's latest, and where
    with Decoder(parse_source(path)) as decoder, replacing(cells_file) as file:
        for views, moment in watch(decoder, progress, variation):
            times.append(moment)
            before, written = written, {}
            for region, cells in views:
                last, offset = before.get(region.id, (None, 0))
                if cells is not last:
                    offset = file.tell()
                    file.write(cells.values.data)
                written[region.id] = cells, offset
                seen = moment, region.id, variation.undo(region.box), region.motion
                records.append((*seen, cells.levels, offset, cells.values.nbytes))
    footage = Footage(decoder.duration, np.array(times), np.array(records, _VIEW), cells_file)
    with replacing(cells_file.with_suffix(".npz")) as file:
        np.savez(file, duration=footage.duration, times=footage.times, views=footage.views)
    return footage


@cache
def _feature_code() -> str:
    """Changes whenever the code behind the cached numbers does."""
    package = Path(__file__).parent.parent
    others = "boxes.py", "capture/decoder.py", "training/footage.py", "training/variations.py"
    files = [*package.glob("features/*.py"), *(package / name for name in others)]
    code = b"".join(file.read_bytes() for file in sorted(files))
    return hashlib.sha256(code + cv2.__version__.encode()).hexdigest()


def _prune(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another run is pruning too
        files = sorted(folder.glob("*.cells"), key=lambda file: -file.stat().st_mtime)
        kept = 0
        for file in files:
            kept += file.stat().st_size
            if kept > CACHE_BYTES and file.stat().st_mtime < time.time() - IN_USE_SECONDS:
                file.with_suffix(".npz").unlink(missing_ok=True)
                file.unlink()

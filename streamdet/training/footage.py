"""A video as the observer saw it, kept on disk so that it is decoded only once."""

import hashlib
import os
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.features.cells import LEVELS, Cells
from streamdet.features.histograms import CHANNELS
from streamdet.features.observer import Observer, View
from streamdet.features.regions import Region
from streamdet.files import replacing
from streamdet.progress import Progress, in_parallel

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
        with self.cells_file.open("rb") as file:
            for index in indices:
                view = self.views[index]
                values = np.empty((view["length"] // CHANNELS, CHANNELS), np.uint8)
                file.seek(view["offset"])
                file.readinto(values.data)
                yield Cells(values, view["levels"].copy())

    def replay(self) -> Iterator[tuple[list[View], float]]:
        """What `Observer.update` returned for each frame, with the frame's time."""
        cells = self.cells(range(len(self.views)))
        ends = np.searchsorted(self.views["time"], self.times, side="right")
        for moment, views in zip(self.times, np.split(self.views, ends[:-1]), strict=True):
            regions = [Region(int(v["id"]), tuple(v["box"].tolist()), v["motion"]) for v in views]
            yield [View(region, next(cells)) for region in regions], float(moment)


def watch(decoder: Decoder) -> Iterator[tuple[list[View], float]]:
    """As `Footage.replay`, straight from a video."""
    observer = Observer()
    for image, moment in decoder.frames():
        yield observer.update(image, moment), moment


def observe_all(paths: Sequence[Path], progress: Progress) -> list[Footage]:
    folder = Path(os.environ.get("STREAMDET_CACHE") or platformdirs.user_cache_dir("streamdet"))
    folder = folder / "features"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    footage = in_parallel(lambda path: _cached(path, folder), paths, "Reading videos", progress)
    _prune(folder)
    return footage


def _cached(path: Path, folder: Path) -> Footage:
    stat = path.stat()
    identity = repr((str(path.resolve()), stat.st_size, stat.st_mtime_ns, _feature_code()))
    cells_file = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.cells"
    with (
        suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
        cells_file.with_suffix(".npz").open("rb") as file,
    ):
        index = np.load(file)
        footage = Footage(float(index["duration"]), index["times"], index["views"], cells_file)
        if cells_file.stat().st_size == footage.views["length"].sum():
            cells_file.touch()
            return footage
    return _observe(path, cells_file)


def _observe(path: Path, cells_file: Path) -> Footage:
    times, records = [], []
    with Decoder(parse_source(path)) as decoder, replacing(cells_file) as file:
        for views, moment in watch(decoder):
            times.append(moment)
            for region, (values, levels) in views:
                place = (file.tell(), values.nbytes)
                records.append((moment, region.id, region.box, region.motion, levels, *place))
                file.write(values.data)
    footage = Footage(decoder.duration, np.array(times), np.array(records, _VIEW), cells_file)
    with replacing(cells_file.with_suffix(".npz")) as file:
        np.savez(file, duration=footage.duration, times=footage.times, views=footage.views)
    return footage


@cache
def _feature_code() -> str:
    """Changes whenever the code behind the cached numbers does."""
    package = Path(__file__).parent.parent
    files = [*package.glob("features/*.py"), package / "capture/decoder.py", Path(__file__)]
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

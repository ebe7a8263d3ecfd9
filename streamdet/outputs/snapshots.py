"""A picture of each confirmed event, in a folder whose size is capped."""

import hashlib
import logging
import re
import threading
import time
from collections import deque
from pathlib import Path

import cv2
import numpy as np

from streamdet.outputs.messages import Message

LONGEST_SIDE = 1280
_GREEN = (90, 200, 60)
_NAME = re.compile(r"(\d{8}T\d{6}Z_.*)_([0-9a-f]{8})\.jpg")

log = logging.getLogger(__name__)


class Snapshots:
    """The oldest make room for new ones. Files that we did not name are never touched."""

    def __init__(self, folder: Path, megabytes: float) -> None:
        self._folder, self._cap = folder.absolute(), megabytes * 1e6
        found = [(path.stat(), path) for path in self._folder.iterdir() if _is_ours(path)]
        found.sort(key=lambda entry: entry[0].st_mtime_ns)
        self._kept = deque((path, stat.st_size) for stat, path in found)
        self._size = sum(size for _, size in self._kept)
        self._lock = threading.Lock()
        self._failing = False

    def save(self, image: np.ndarray, event: Message) -> str | None:
        """The file's path, or None if it cannot be written: a full disk stops no detection."""
        path, jpeg = self._folder / _name(event), _picture(image, event["box"])
        try:
            with self._lock:
                self._write(path, jpeg)
        except OSError as error:
            if not self._failing:
                log.warning("cannot save snapshots in %s: %s", self._folder, error.strerror)
            self._failing = True
            return None
        self._failing = False
        return str(path)

    def _write(self, path: Path, jpeg: bytes) -> None:
        while self._kept and self._size + len(jpeg) > self._cap:
            oldest, size = self._kept.popleft()
            self._size -= size
            oldest.unlink(missing_ok=True)
        with path.open("xb") as file:
            self._kept.append((path, len(jpeg)))
            self._size += len(jpeg)
            file.write(jpeg)


def _picture(image: np.ndarray, box: list[int]) -> bytes:
    scale = min(1, LONGEST_SIDE / max(image.shape))
    picture = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x1, y1, x2, y2 = (round(edge * scale) for edge in box)
    cv2.rectangle(picture, (x1, y1), (x2, y2), _GREEN, 2)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _name(event: Message) -> str:
    when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(event["captured_at"]))
    # ASCII, since some file systems respell accents, and the check would then fail.
    words = (re.sub(r"[^A-Za-z0-9-]+", "-", event[key])[:60] for key in ("camera", "action"))
    stem = "_".join([when, *words, _digest(event["id"])])
    return f"{stem}_{_digest(stem)}.jpg"


def _is_ours(path: Path) -> bool:
    """A name ends in a check on the rest of it, so a renamed snapshot is the user's to keep."""
    name = _NAME.fullmatch(path.name)
    return name is not None and name[2] == _digest(name[1]) and path.is_file()


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:8]

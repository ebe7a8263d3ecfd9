"""The user's folder, seen as DATA: what it holds, and which names may lead into it."""

import os
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.studio.table import Table, id_of
from streamdet.training import labels
from streamdet.training.labels import BACKGROUND, RECORDINGS, Row, clip_rows, usual_spellings
from streamdet.training.names import VIDEO_SUFFIXES, is_hidden, name_key, videos_under
from streamdet.training.sheet import CORNERS

LONGEST_NAME = 60
_BOX_COLUMNS = ("video", "poselet", "time", *CORNERS)
# A name becomes a folder on any system, and a cell that a spreadsheet must not take for a formula.
_UNFIT = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]|^[=+@-]|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.I
)


class Folder:
    """It need not exist: the first thing that is saved creates it."""

    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        existing = next(path for path in (root, *root.parents) if path.exists())
        if not existing.is_dir():
            raise StreamdetError(f"{existing} is a file; name a folder to keep examples in")
        if not os.access(existing, os.W_OK):
            raise StreamdetError(f"cannot write in {existing}; choose another folder")
        self.labels = Table(root / labels.SHEET, labels.COLUMNS, labels.REQUIRED)
        self.boxes = Table(root / "boxes.csv", _BOX_COLUMNS, _BOX_COLUMNS)
        self.model = root / "studio.npz"
        self.cache = root / ".studio-cache"

    def inside(self, name: str) -> Path:
        """Every path that a request names comes through here."""
        with suppress(ValueError, OSError, RuntimeError):  # a NUL, or a loop of links
            if (path := (self.root / name).resolve()).is_relative_to(self.root):
                return path
        raise StreamdetError(f"{name!r} leads outside the studio's folder; copy it inside")

    def video(self, name: str) -> Path:
        path = self.inside(name)
        if path.suffix.lower() not in VIDEO_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113
            raise StreamdetError(f"there is no video {name!r} in the folder; look again")
        return path

    def name_of(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def listed(self) -> dict[str, Row]:
        return {id_of(record): labels.row_of(record) for record in self.labels.records()}

    def examples(self) -> dict[str, Row]:
        """By id: the rows of labels.csv, and the clips that their sub-folder labels."""
        listed = self.listed()
        clips = clip_rows(self.root, list(listed.values()))
        return listed | {self.name_of(clip.video): clip for clip in clips}

    def holds_recordings(self, sub_folder: str) -> bool:
        listed = list(self.listed().values())
        return name_key(sub_folder) in labels.recording_folders(self.root, listed)

    def action(self, typed: str) -> str:
        """As the folder already spells it, or else as typed if that is a fit name."""
        known = usual_spellings(row.action for row in self.examples().values())
        return known.get(name_key(typed)) or fit_name(typed)

    def home_of(self, action: str) -> Path:
        """The sub-folder for an action's takes."""
        name = fit_name(self.action(action))
        alike = (path.name for path in self.root.glob("*") if name_key(path.name) == name_key(name))
        home = self.inside(next(alike, name))
        if self.holds_recordings(name) or home.is_file():
            raise StreamdetError(f"{name!r} is something else in this folder; choose another name")
        return home

    def contents(self) -> dict[str, Any]:
        """All that the page lists."""
        examples = self.examples()
        spelling = usual_spellings(row.action for row in examples.values())
        counts = Counter(spelling[name_key(row.action)] for row in examples.values())
        elsewhere = labels.recording_folders(self.root, list(self.listed().values()))
        videos = list(map(self.name_of, videos_under(self.root)))
        return {
            "actions": sorted(counts.keys() - {BACKGROUND}, key=name_key),
            "examples": [
                {"id": id, "video": self.name_of(row.video), "start": row.start, "end": row.end}
                | {"action": spelling[name_key(row.action)]}
                for id, row in examples.items()
            ],
            "recordings": [name for name in videos if "/" not in name or _top(name) in elsewhere],
            "boxes": [
                {"id": id_of(record), "video": self.name_of(record.video()), "box": record.box()}
                | {"poselet": record.cells["poselet"], "time": record.number("time")}
                for record in self.boxes.records()
            ],
        }

    def place_for_recording(self, file_name: str) -> Path:
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", file_name).lstrip(".")
        if Path(name).suffix.lower() not in VIDEO_SUFFIXES:
            raise StreamdetError(f"{file_name!r} is not a video; choose one such as an MP4 or MOV")
        return unused(self.inside(f"{RECORDINGS}/{name}"))


def fit_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise StreamdetError(f"a name has 1 to {LONGEST_NAME} characters; type one such as wave")
    if _UNFIT.search(name) or is_hidden(name):
        raise StreamdetError(
            f"{name!r} cannot be a name on every system; begin with a letter, "
            'and leave out < > : " / \\ | ? *'
        )
    return name


def unused(path: Path) -> Path:
    free, number = path, 1
    while os.path.lexists(free):
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


def _top(name: str) -> str:
    return name_key(name.partition("/")[0])

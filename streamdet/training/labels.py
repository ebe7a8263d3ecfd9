"""What DATA says: which videos show which actions, and when."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streamdet.boxes import Box
from streamdet.errors import StreamdetError
from streamdet.training.sheet import CORNERS, read_records

BACKGROUND = "none"
END_SLACK = 0.55  # seconds: an end rounded to the nearest second is still the video's end
_COLUMNS = ("video", "action", "start", "end", "group", *CORNERS)
VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}


@dataclass(frozen=True)
class Label:
    action: str
    start: float | None
    end: float | None
    box: Box | None
    origin: str

    def span(self, duration: float) -> tuple[float, float]:
        """Start and end in a video of this length."""
        start, end = self.start or 0.0, duration if self.end is None else self.end
        if start >= duration or end > duration + END_SLACK:
            raise StreamdetError(
                f"{self.origin}: the span {start:g} to {end:g} s lies outside the video, which "
                f"lasts {duration:.2f} s; give times in seconds from its start"
            )
        return start, min(end, duration)


@dataclass(frozen=True)
class Video:
    path: Path
    group: str
    rows: tuple[Label, ...]  # as the user listed them, `none` too

    @property
    def labels(self) -> tuple[Label, ...]:
        """Those of actions. All other time is background."""
        return tuple(label for label in self.rows if label.action != BACKGROUND)

    @property
    def is_clip(self) -> bool:
        """Whether it is trimmed to one action."""
        return len(self.labels) == 1 and not self.labels[0].start and self.labels[0].end is None


class Row(NamedTuple):
    video: Path
    action: str
    start: float | None
    end: float | None
    group: str
    box: Box | None
    origin: str  # where the user wrote it


def read_data(data: Iterable[str | os.PathLike[str]]) -> list[Video]:
    """Read folders of clips and CSV files into one list, sorted by path."""
    rows = [row for path in map(Path, data) for row in _read_rows(path)]
    spelling = usual_spellings(row.action for row in rows)
    by_video: dict[Path, list[Row]] = defaultdict(list)
    for row in rows:
        by_video[row.video.resolve()].append(row)
    groups = _group_of_each(by_video)
    return [
        Video(path, groups[path], _labels(by_video[path], spelling)) for path in sorted(by_video)
    ]


def _read_rows(path: Path) -> list[Row]:
    if not path.exists():
        raise StreamdetError(f"{path} does not exist; give a folder of clips or a CSV file")
    if not path.is_dir():
        return _sheet_rows(path)
    if rows := list(_folder_rows(path)):
        return rows
    sheets = sorted(path.glob("*.csv"))
    fix = f"did you mean {sheets[0]}?" if sheets else "put clips in one sub-folder for each action"
    raise StreamdetError(f"{path} has no sub-folder with videos; {fix}")


def _sheet_rows(path: Path) -> list[Row]:
    rows = []
    for record in read_records(path, _COLUMNS, ("video", "action")):
        cells, start, end = record.cells, record.number("start"), record.number("end")
        if (start or 0) < 0 or (end is not None and end <= (start or 0)):
            raise StreamdetError(
                f"{record.origin}: the span {cells['start']} to {cells['end']} is empty or "
                "negative; give a start, then a later end"
            )
        box, video = record.box(), record.video()
        rows.append(Row(video, cells["action"], start, end, cells["group"], box, record.origin))
    return rows


def _folder_rows(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*/**/*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file() and not hidden:
            yield Row(path, parts[0], None, None, "", None, str(path))


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def usual_spellings(actions: Iterable[str]) -> dict[str, str]:
    """`Kick` and `kick` are one action, named as it is most often written."""
    rarest_first = reversed(Counter(actions).most_common())
    spellings = {name_key(name): unicodedata.normalize("NFC", name) for name, _ in rarest_first}
    return spellings | {BACKGROUND: BACKGROUND}


def _labels(rows: list[Row], spelling: dict[str, str]) -> tuple[Label, ...]:
    seen: dict[tuple[float, float | None, Box | None], Label] = {}
    for row in rows:
        label = Label(spelling[name_key(row.action)], row.start, row.end, row.box, row.origin)
        place = (row.start or 0.0, row.end, row.box)
        first = seen.setdefault(place, label)
        if first.action != label.action:
            raise StreamdetError(
                f"{label.origin}: the same footage is {label.action!r} here and "
                f"{first.action!r} at {first.origin}; keep one, or give each its times or box"
            )
    return tuple(sorted(seen.values(), key=lambda label: (label.start or 0.0, label.action)))


def _group_of_each(by_video: dict[Path, list[Row]]) -> dict[Path, str]:
    """A video without a group is its own. Groups that share a video are one, lest it leak."""
    merged: dict[str, str] = {}

    def root(name: str) -> str:
        return root(merged[name]) if name in merged else name

    named = {
        path: {name_key(row.group) for row in rows if row.group} or {str(path)}
        for path, rows in by_video.items()
    }
    for names in named.values():
        first, *others = sorted({root(name) for name in names})
        merged.update(dict.fromkeys(others, first))
    return {path: root(min(names)) for path, names in named.items()}

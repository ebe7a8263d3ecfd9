"""What DATA says: which videos show which actions, and when."""

import logging
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streamdet.boxes import Box
from streamdet.errors import StreamdetError
from streamdet.training.names import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from streamdet.training.names import name_key, videos_under
from streamdet.training.sheet import CORNERS, Record, parse_sheet, read_records, read_sheet

BACKGROUND = "none"
END_SLACK = 0.55  # seconds: an end rounded to the nearest second is still the video's end
SHEET, RECORDINGS = "labels.csv", "recordings"  # in a folder of clips
COLUMNS, REQUIRED = ("video", "action", "start", "end", "group", *CORNERS), ("video", "action")

log = logging.getLogger(__name__)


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
        return list(map(row_of, read_records(path, COLUMNS, REQUIRED)))
    listed, sheet = [], path / SHEET
    if sheet.is_file():
        listed = list(map(row_of, parse_sheet(sheet, read_sheet(sheet), COLUMNS, REQUIRED).records))
    if rows := listed + clip_rows(path, listed):
        used = {row.video.resolve() for row in rows}
        if listed and (unused := sum(v.resolve() not in used for v in videos_under(path))):
            log.info("passing over %d videos in %s that %s does not list", unused, path, SHEET)
        return rows
    sheets = sorted(set(path.glob("*.csv")) - {sheet})
    fix = f"did you mean {sheets[0]}?" if sheets else "put clips in one sub-folder for each action"
    raise StreamdetError(f"{path} has no sub-folder with videos; {fix}")


def row_of(record: Record) -> Row:
    cells, start, end = record.cells, record.number("start"), record.number("end")
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise StreamdetError(
            f"{record.origin}: the span {cells['start']} to {cells['end']} is empty or "
            "negative; give a start, then a later end"
        )
    box, video = record.box(), record.video()
    return Row(video, cells["action"], start, end, cells["group"], box, record.origin)


def clip_rows(folder: Path, listed: Sequence[Row]) -> list[Row]:
    """The videos that their sub-folder labels, since the folder's own CSV does not list them."""
    taken, passed_over = {row.video.resolve() for row in listed}, recording_folders(folder, listed)
    return [
        Row(path, action, None, None, "", None, str(path))
        for path in videos_under(folder)
        if path.parent != folder
        and name_key(action := path.relative_to(folder).parts[0]) not in passed_over
        and path.resolve() not in taken
    ]


def recording_folders(folder: Path, listed: Sequence[Row]) -> set[str]:
    """Sub-folders that name no action: the CSV lists videos in them, but no action of that name."""
    inside = (row.video.relative_to(folder) for row in listed if row.video.is_relative_to(folder))
    holding = {name_key(path.parts[0]) for path in inside}
    return holding - {BACKGROUND, *(name_key(row.action) for row in listed)} | {RECORDINGS}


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

"""Reading a CSV file about videos, as spreadsheets and people save it."""

import csv
import difflib
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from streamdet.boxes import Box
from streamdet.errors import StreamdetError
from streamdet.training.names import locate

LARGEST_FILE = 50 * 2**20
BOM = "\ufeff"
CORNERS = ("x1", "y1", "x2", "y2")
_OTHER_WORDS = {
    "start": r".*(start|begin|onset)|(from|in)\b",
    "end": r"(.*[\W_])?(end|stop|finish|until|offset)|(to|out)\b",
    "group": r".*group",
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[;\t|] *[\d:]+,\d+ *([;\t|\r\n]|$)")
_GROUPED = re.compile(r"\d{1,3}([.,\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # as 1,200.25
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")


class Record(NamedTuple):
    """One row."""

    cells: dict[str, str]  # empty where the file lacks a column
    origin: str  # where the user wrote it
    folder: Path
    grouping: str  # the mark that may group thousands in this file
    written: list[str]  # every cell, of other columns too
    lines: range

    def number(self, column: str) -> float | None:
        text = self.cells[column]
        return _number(text, f"{self.origin}: {column}", self.grouping) if text else None

    def box(self) -> Box | None:
        corners = [corner for corner in map(self.number, CORNERS) if corner is not None]
        if not corners:
            return None
        if len(corners) < 4 or corners[0] >= corners[2] or corners[1] >= corners[3]:
            raise StreamdetError(f"{self.origin}: a box needs all of x1 < x2 and y1 < y2")
        return corners[0], corners[1], corners[2], corners[3]

    def video(self) -> Path:
        return locate(self.folder, self.cells["video"], self.origin)


class Sheet(NamedTuple):
    """A file's rows, and how it is written, so that it can be edited in its own manner."""

    lines: list[str]  # with their endings
    header: list[str]
    header_end: int  # how many lines the title and the header take
    delimiter: str
    decimal: str
    records: list[Record]


def read_records(path: Path, columns: Sequence[str], required: Sequence[str]) -> list[Record]:
    records = parse_sheet(path, read_sheet(path), columns, required).records
    if not records:
        raise StreamdetError(f"{path} has no rows under its header; list at least one video")
    return records


def read_sheet(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise StreamdetError(f"{path} is over 50 MB; give a CSV file under that")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise StreamdetError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None


def parse_sheet(path: Path, text: str, columns: Sequence[str], required: Sequence[str]) -> Sheet:
    try:
        sheet = _parse(path, text.removeprefix(BOM), columns, required)
    except csv.Error as error:
        raise StreamdetError(f"{path} is not a CSV file ({error}); check its quotes") from None
    for record in sheet.records:
        if empty := [column for column in required if not record.cells[column]]:
            raise StreamdetError(
                f"{record.origin}: {empty[0]} is empty; fill it in, or remove the row"
            )
    return sheet


def _parse(path: Path, text: str, columns: Sequence[str], required: Sequence[str]) -> Sheet:
    lines = list(io.StringIO(text, newline=""))
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = (_names(cells) for cells in reader)
        if header := next((names for names in rows if set(required) <= set(names)), None):
            break
    else:
        needed = f"{', '.join(required[:-1])} and {required[-1]}"
        raise StreamdetError(f"{path} has no header row; it needs the columns {needed}")
    _check_header(path, header, columns)
    # Where commas mark decimals, a point may group thousands, and the other way round.
    decimal_commas = delimiter != "," and _DECIMAL_COMMA.search(text)
    decimal, grouping = (",", ".") if decimal_commas else (".", ",")
    sheet = Sheet(lines, header, reader.line_num, delimiter, decimal, [])
    end = sheet.header_end
    for cells in reader:
        start, end = end, reader.line_num
        origin = f"{path}, line {end}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise StreamdetError(
                f"{origin}: more cells than the header has; quote values that hold {delimiter!r}"
            )
        written = dict(zip(header, cells, strict=False))
        known = {name: written.get(name, "").strip() for name in columns}
        if any(known.values()) and _names(cells) != header[: len(cells)]:
            record = Record(known, origin, path.parent, grouping, cells, range(start, end))
            sheet.records.append(record)
    return sheet


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _check_header(path: Path, header: list[str], columns: Sequence[str]) -> None:
    """Other columns are ignored, but a misspelt `start` would turn spans into whole videos."""
    for name in columns:
        if header.count(name) > 1:
            raise StreamdetError(f"{path} has two columns named {name}; keep one")
    others = [name for name in header if name not in columns]
    for name, words in _OTHER_WORDS.items():
        holding = [other for other in others if re.match(words, other)]
        alike = holding or difflib.get_close_matches(name, others, cutoff=0.7)
        if alike and name in columns and name not in header:
            raise StreamdetError(f"{path} has a column {alike[0]!r}; name it {name}, or remove it")
    if len({"start", "end"}.intersection(header, columns)) == 1:
        raise StreamdetError(f"{path} has only one of the columns start and end; give both")


def _number(text: str, where: str, grouping: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not _NUMBER.fullmatch(text):
        raise StreamdetError(f"{where} is {text!r}; write a number such as 62.5 or 1:02.5")
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", text):
        raise StreamdetError(
            f"{where} is {text!r}, which reads two ways; leave out or change the mark"
        )
    return float(text.replace(",", "."))

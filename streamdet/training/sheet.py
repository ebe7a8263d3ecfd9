"""Reading a labels CSV file as spreadsheets and people save it."""

import csv
import difflib
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from streamdet.boxes import Box
from streamdet.errors import StreamdetError

LARGEST_FILE = 50 * 2**20
_CORNERS = ("x1", "y1", "x2", "y2")
_COLUMNS = ("video", "action", "start", "end", "group", *_CORNERS)
_OTHER_WORDS = {
    "start": r".*(start|begin|onset)|(from|in)\b",
    "end": r"(.*[\W_])?(end|stop|finish|until|offset)|(to|out)\b",
    "group": r".*group",
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")


class Row(NamedTuple):
    video: Path
    action: str
    start: float | None
    end: float | None
    group: str
    box: Box | None
    origin: str  # where the user wrote it


def read_sheet(path: Path) -> list[Row]:
    if path.stat().st_size > LARGEST_FILE:
        raise StreamdetError(f"{path} is over 50 MB; give a labels CSV file or a folder of clips")
    try:
        rows = _parse(path, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise StreamdetError(f"{path} is not UTF-8 text; save the labels as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise StreamdetError(f"{path} is not a CSV file ({error}); check its quotes") from None
    if not rows:
        raise StreamdetError(f"{path} has no rows under its header; list at least one video")
    return rows


def _parse(path: Path, text: str) -> list[Row]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        lines = (_names(cells) for cells in reader)
        if header := next((names for names in lines if {"video", "action"} <= set(names)), None):
            break
    else:
        raise StreamdetError(f"{path} has no header row; it needs the columns video and action")
    _check_header(path, header)
    # Where commas mark decimals, a point may group thousands, and the other way round.
    decimal_commas = delimiter != "," and re.search(r"[;\t|]\d+,\d+ *([;\t|]|$)", text, re.M)
    grouping = "." if decimal_commas else ","
    rows = []
    for cells in reader:
        origin = f"{path}, line {reader.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise StreamdetError(
                f"{origin}: more cells than the header has; quote values that hold {delimiter!r}"
            )
        record = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
        if any(record.get(name) for name in _COLUMNS) and _names(cells) != header:
            rows.append(_row(dict.fromkeys(_COLUMNS, "") | record, path.parent, origin, grouping))
    return rows


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _check_header(path: Path, header: list[str]) -> None:
    """Other columns are ignored, but a misspelt `start` would turn spans into whole videos."""
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise StreamdetError(f"{path} has two columns named {name}; keep one")
    others = [name for name in header if name not in _COLUMNS]
    for name, words in _OTHER_WORDS.items():
        holding = [other for other in others if re.match(words, other)]
        alike = holding or difflib.get_close_matches(name, others, cutoff=0.7)
        if alike and name not in header:
            raise StreamdetError(f"{path} has a column {alike[0]!r}; name it {name}, or remove it")
    if ("start" in header) != ("end" in header):
        raise StreamdetError(f"{path} has only one of the columns start and end; give both")


def _row(record: dict[str, str], folder: Path, origin: str, grouping: str) -> Row:
    def number(column: str) -> float | None:
        return _number(record[column], f"{origin}: {column}", grouping) if record[column] else None

    for column in ("video", "action"):
        if not record[column]:
            raise StreamdetError(f"{origin}: {column} is empty; fill it in, or remove the row")
    start, end = number("start"), number("end")
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise StreamdetError(
            f"{origin}: the span {record['start']} to {record['end']} is empty or negative; "
            "give a start, then a later end"
        )
    box = None
    if corners := [corner for corner in map(number, _CORNERS) if corner is not None]:
        if len(corners) < 4 or corners[0] >= corners[2] or corners[1] >= corners[3]:
            raise StreamdetError(f"{origin}: a box needs all of x1 < x2 and y1 < y2, or none")
        box = (corners[0], corners[1], corners[2], corners[3])
    video = _locate(folder, record["video"], origin)
    return Row(video, record["action"], start, end, record["group"], box, origin)


def _number(text: str, where: str, grouping: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if not _NUMBER.fullmatch(text):
        raise StreamdetError(f"{where} is {text!r}; write a number such as 62.5 or 1:02.5")
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", text):
        raise StreamdetError(
            f"{where} is {text!r}, which reads two ways; leave out or change the mark"
        )
    return float(text.replace(",", "."))


def _locate(folder: Path, written: str, origin: str) -> Path:
    """Windows writes backslashes, and macOS stores accents decomposed."""
    slashed = written.replace("\\", "/")
    for name in (written, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))):
        if (folder / name).is_file():
            return folder / name
    raise StreamdetError(f"{origin}: there is no video {written!r}; paths are relative to the CSV")

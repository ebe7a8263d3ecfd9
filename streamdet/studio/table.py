"""Changing rows of a CSV file, while its other rows and columns stay as their author wrote them."""

import csv
import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from streamdet.errors import StreamdetError
from streamdet.files import write_text
from streamdet.training.sheet import BOM, Record, Sheet, parse_sheet, read_sheet

Cells = Mapping[str, str | float]


def id_of(record: Record) -> str:
    """Still true after other rows have changed, here or in a spreadsheet."""
    return hashlib.sha256(repr(record.cells).encode()).hexdigest()[:16]


class Table:
    """Reads the file afresh each time, and writes it whole or not at all."""

    def __init__(self, path: Path, columns: Sequence[str], required: Sequence[str]) -> None:
        self.path, self._columns, self._required = path, columns, required

    def text(self) -> str:
        return read_sheet(self.path) if self.path.is_file() else ""

    def records(self) -> list[Record]:
        return self._parse(self.text()).records

    def find(self, id: str) -> Record:
        if record := next((r for r in self.records() if id_of(r) == id), None):
            return record
        raise StreamdetError(f"that row of {self.path.name} has changed meanwhile; look again")

    def put(self, cells: Cells, replacing: str | None = None) -> None:
        """Add a row, or change these cells of the row with that id."""
        text = self.text()
        sheet = self._parse(text)
        lines, header = list(sheet.lines), list(sheet.header)
        last = lines[sheet.header_end - 1]
        ending = last[len(last.rstrip("\r\n")) :] or "\n"
        if not lines[-1].endswith(("\r", "\n")):
            lines[-1] += ending
        if new := [name for name in cells if name not in header]:
            header += new
            lines[sheet.header_end - 1] = sheet.delimiter.join([last.rstrip("\r\n"), *new]) + ending

        def line(old: Sequence[str]) -> str:
            row = [*old, *[""] * (len(header) - len(old))]
            for name, value in cells.items():
                row[header.index(name)] = _written(value, sheet.decimal)
            out = io.StringIO()
            csv.writer(out, delimiter=sheet.delimiter, lineterminator=ending).writerow(row)
            return out.getvalue()

        if replacing is None:
            lines.append(line([]))
        for record in reversed(sheet.records):
            if id_of(record) == replacing:
                lines[record.lines.start : record.lines.stop] = [line(record.written)]
        self._write(text, lines)

    def remove(self, unwanted: Callable[[Record], bool], keep_in: Path) -> None:
        """The rows go to another file first, since they may hold someone's notes."""
        text = self.text()
        sheet = self._parse(text)
        if gone := sorted(n for record in sheet.records if unwanted(record) for n in record.lines):
            head = "".join(sheet.lines[: sheet.header_end])
            kept = read_sheet(keep_in) if keep_in.is_file() else head
            keep_in.parent.mkdir(exist_ok=True)
            write_text(keep_in, kept + "".join(sheet.lines[n].rstrip("\r\n") + "\n" for n in gone))
            self._write(text, [line for n, line in enumerate(sheet.lines) if n not in gone])

    def _parse(self, text: str) -> Sheet:
        text = text if text.strip(BOM + " \r\n") else ",".join(self._columns) + "\n"
        return parse_sheet(self.path, text, self._columns, self._required)

    def _write(self, before: str, lines: Sequence[str]) -> None:
        # Excel takes a file without the mark for another encoding, and garbles its accents.
        text = BOM * (before.startswith(BOM) or not before) + "".join(lines)
        self._parse(text)  # never leave a file that training would refuse
        write_text(self.path, text)


def _written(value: str | float, decimal: str) -> str:
    if isinstance(value, str):
        return value
    # Three decimals could be read as thousands.
    return f"{value:.2f}".rstrip("0").rstrip(".").replace(".", decimal)

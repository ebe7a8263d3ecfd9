"""Names as people and other systems write them, and the files that they stand for."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath

from streamdet.errors import StreamdetError

VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}
# Where macOS, Windows and Synology keep copies, deleted files and previews.
_HIDDEN = (".", "__MACOSX", "$RECYCLE.BIN", "@eaDir")


def name_key(name: str) -> str:
    """The same in any case and spacing, and with accents decomposed as macOS stores them."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def videos_under(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted([*folder.glob("*"), *folder.glob("*/**/*")])
        if path.suffix.lower() in VIDEO_SUFFIXES
        and not any(map(is_hidden, path.relative_to(folder).parts))
        and path.is_file()
    ]


def locate(folder: Path, written: str, origin: str) -> Path:
    """The video that a CSV file in `folder` means, wherever that file was written."""
    if os.path.isfile(folder / written):  # noqa: PTH113 (Path raises on a name that is too long)
        return folder / written
    windows = PureWindowsPath(written.strip('"'))  # as Explorer's "Copy as path" quotes it
    # A path on another machine's drive: the files came along, so its end is still true.
    starts = range(1, len(windows.parts)) if windows.drive else [0]
    for start in starts:
        found = [folder]
        for part in windows.parts[start:]:
            found = [child for parent in found for child in _children_named(parent, part)]
        if len(found) == 1 and found[0].is_file():
            return found[0]
    raise StreamdetError(f"{origin}: there is no video {written!r}; paths are relative to the CSV")


def _children_named(parent: Path, name: str) -> list[Path]:
    if os.path.lexists(parent / name):
        return [parent / name]
    return [child for child in parent.glob("*") if name_key(child.name) == name_key(name)]

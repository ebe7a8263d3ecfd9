"""What a user typed as SOURCE, and how to speak of it without its password."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from streamdet.errors import StreamdetError

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_NAMED = re.compile(r"([^=/\\:@]+)=(.+)", re.DOTALL)
_URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_WEBCAM = re.compile(r"(?:/dev/video)?([0-9]{1,4})")
# No match when an "@" follows the host: what looks like a host may then be part of a password.
_HOST = re.compile(r"(?:[^/?#]*@)?(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d+)?(?:[/?#][^@]*)?")


@dataclass(frozen=True)
class Source:
    kind: Literal["webcam", "url", "file"]
    name: str
    shown: str  # safe to print
    target: str | int = field(repr=False)  # what OpenCV opens; may hold a password


def parse_source(given: str | int | os.PathLike[str]) -> Source:
    """Read a webcam index or device, a URL or a path, with an optional `NAME=` before it."""
    if isinstance(given, os.PathLike):
        return _file(os.fspath(given))
    text = str(given)
    if (named := _NAMED.fullmatch(text)) and not os.path.lexists(text):
        return replace(_unnamed(named[2]), name=named[1])
    return _unnamed(text)


def parse_sources(given: Sequence[str]) -> list[Source]:
    """Parse several sources, numbering those that would share a camera name."""
    sources: dict[str, Source] = {}
    for source in map(parse_source, given):
        name, number = source.name, 1
        while name in sources:
            number += 1
            name = f"{source.name}-{number}"
        sources[name] = replace(source, name=name)
    return list(sources.values())


def _unnamed(text: str) -> Source:
    if webcam := _WEBCAM.fullmatch(os.path.realpath(text) if text.startswith("/dev/") else text):
        index = int(webcam[1])
        return Source("webcam", f"webcam{index}", f"webcam {index}", index)
    if url := _URL.fullmatch(text.strip()):
        return _url(url[1].lower(), url[2])
    if re.search(r":.*@|://|password=", text, re.IGNORECASE) and not os.path.lexists(text):
        raise StreamdetError(
            "a source is neither a file nor a URL (not shown, as it may hold a password); "
            "write it as rtsp://user:password@host/path"
        )
    return _file(text)


def _url(scheme: str, rest: str) -> Source:
    if scheme not in _SCHEMES:
        raise StreamdetError(f"{scheme}:// is not supported; use rtsp(s)://, http(s):// or a path")
    # Some cameras take their password in the path or query, so only the host is ever shown.
    host = _HOST.fullmatch(rest)
    name, address = (host[1], host[1] + (host[2] or "")) if host else ("camera", "...")
    return Source("url", name, f"{scheme}://{address}", f"{scheme}://{rest}")


def _file(text: str) -> Source:
    # Absolute, so that FFmpeg never takes a name such as "concat:a" for a protocol.
    return Source("file", Path(text).stem, text, str(Path(text).absolute()))

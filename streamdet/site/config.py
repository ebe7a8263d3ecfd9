"""Reading cameras.toml, laid out in docs/site.md. Errors name keys, and never quote a value."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from streamdet.capture.source import Source, parse_source
from streamdet.errors import StreamdetError
from streamdet.features.zones import Polygon, Zones
from streamdet.model import SHIPPED
from streamdet.site.settings import CameraSettings, polygon

LARGEST_FILE = 2**20

Reader = Callable[[Any], Any]  # checks and converts one key's value


class Site(NamedTuple):
    cameras: list[CameraSettings]
    delivery: dict[str, Any]  # the keys that say where messages go


def read_config(path: Path) -> Site:
    """Paths in the file are relative to it. Keys at its top are defaults for every camera."""

    def place(value: object) -> Path:
        return path.parent / Path(_text(value)).expanduser()

    shared: dict[str, Reader] = {
        "model": lambda value: value if value in SHIPPED else place(value),
        "sensitivity": _number(0, 1),
        "rate": _number(5, 1000),
        **dict.fromkeys(["watch", "ignore"], _zones),
        **dict.fromkeys(["realtime", "loop", "proposals"], _flag),
    }
    own = {"name": _text, "source": lambda value: _source(value, path.parent)}
    delivery: dict[str, Reader] = {
        "publish": lambda value: value if value is False else _text(value),
        "open": _flag,
        "replay_port": _number(1, 65535, whole=True),
        "replay_events": _number(1, 1_000_000, whole=True),
        "snapshots_mb": _number(1, 1_000_000),
        "metrics": lambda value: str(value) if type(value) is int else _text(value),
        **dict.fromkeys(["keys", "jsonl", "snapshots"], place),
        **dict.fromkeys(["mqtt", "mqtt_name"], _text),
    }
    with _within(str(path)):
        top = _read_table(_load(path), shared | delivery | {"camera": _tables})
        defaults = {key: top[key] for key in top.keys() & shared}
        cameras: dict[str, CameraSettings] = {}
        for number, table in enumerate(top.get("camera", []), 1):
            with _within(f"camera {number}"):
                if misplaced := sorted(table.keys() & delivery):
                    raise StreamdetError(f"move {misplaced[0]!r} above the first [[camera]]")
                camera = _camera(defaults | _read_table(table, own | shared))
                if cameras.setdefault(camera.source.name, camera) is not camera:
                    raise StreamdetError("'name' is that of an earlier camera; give each its own")
        if not cameras:
            raise StreamdetError("there is no camera; add [[camera]] with a name and a source")
    return Site(list(cameras.values()), {key: top[key] for key in top.keys() & delivery})


@contextmanager
def _within(where: str) -> Iterator[None]:
    try:
        yield
    except StreamdetError as error:
        raise StreamdetError(f"{where}: {error}") from None


def _load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise StreamdetError("there is no such file; check the path")
    if path.stat().st_size > LARGEST_FILE:
        raise StreamdetError("it is over 1 MB, so it is not a list of cameras; check the path")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise StreamdetError("it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise StreamdetError(
            f"{error}; write TOML, with text in quotes and Windows paths in 'single' ones"
        ) from None


def _read_table(table: dict[str, Any], readers: dict[str, Reader]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in readers:
            alike = get_close_matches(key.lower(), readers, n=1)
            fix = f"did you mean {alike[0]!r}?" if alike else f"use {', '.join(readers)}"
            raise StreamdetError(f"the key {key!r} is unknown; {fix}")
        with _within(repr(key)):
            values[key] = readers[key](value)
    return values


def _camera(values: dict[str, Any]) -> CameraSettings:
    if "source" not in values:
        raise StreamdetError("'source' is missing; give a URL, a webcam's number or a file")
    source = values.pop("source")
    source = replace(source, name=values.pop("name", source.name))
    return CameraSettings(source, awaited=True, **values)


def _tables(value: object) -> list[dict[str, Any]]:
    if not (isinstance(value, list) and all(isinstance(table, dict) for table in value)):
        raise StreamdetError("begin each camera with the line [[camera]]")
    return value


def _source(value: object, folder: Path) -> Source:
    source = parse_source(value if type(value) is int else _text(value))
    if source.kind != "file":
        return source
    return replace(parse_source(folder / Path(source.shown).expanduser()), name=source.name)


def _text(value: object) -> str:
    """With each ${NAME} taken from the environment, and escaped where it is a URL's password."""
    if not (isinstance(value, str) and value.strip() and "\0" not in value):
        raise StreamdetError("give some text, in quotes")

    def look_up(variable: re.Match[str]) -> str:
        if not (found := os.environ.get(variable[1])):
            raise StreamdetError(f"the environment has no {variable[1]}; set it")
        before, after = value[: variable.start()], value[variable.end() :]
        escaped = "://" in before and ("@" in after or before.endswith("="))
        return quote(found, safe="") if escaped else found

    return re.sub(r"\$\{(\w+)\}", look_up, value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise StreamdetError("give true or false, without quotes")
    return value


def _number(least: int, most: int, whole: bool = False) -> Reader:
    def read(value: Any) -> float:
        if type(value) not in ((int,) if whole else (int, float)) or not least <= value <= most:
            kind = "a whole number" if whole else "a number"
            raise StreamdetError(f"give {kind} from {least} to {most}, without quotes")
        return value

    return read


def _zones(value: Any) -> list[Polygon]:
    try:
        zones = [polygon([(x + 0.0, y + 0.0) for x, y in corners]) for corners in value]
    except (TypeError, ValueError, OverflowError):
        raise StreamdetError(
            "give a list of zones, each a list of corners, like [[[0, 0], [320, 240]]]"
        ) from None
    Zones(zones)  # refuses those that are no polygon
    return zones

"""Every change to the folder. Each is on disk when it returns, and none destroys anything."""

import shutil
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from streamdet.boxes import Box
from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.errors import StreamdetError
from streamdet.files import replacing, write_text
from streamdet.studio.folder import Folder, fit_name, unused
from streamdet.studio.ring import Still
from streamdet.studio.table import Table, id_of
from streamdet.studio.takes import write_take
from streamdet.training.sheet import CORNERS, Record

DISCARDED = ".discarded"
SHORTEST_LABEL = 0.1


class Editor:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        self._undo: Callable[[], None] | None = None

    def add_take(self, action: str, stills: Sequence[Still], kind: str = "take") -> str:
        """Returns its id."""
        with self._lock:
            home = self._folder.home_of(action)
            home.mkdir(parents=True, exist_ok=True)
            path = unused(home / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}.mkv")
            write_take(path, stills)
            return self._folder.name_of(path)

    def add_recording(self, file_name: str, content: IO[bytes]) -> str:
        with self._lock:
            path = self._folder.place_for_recording(file_name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                shutil.copyfileobj(content, file)
            try:
                Decoder(parse_source(path)).close()
            except StreamdetError:
                path.unlink()  # only our copy
                raise
            return self._folder.name_of(path)

    def label(self, video: str, action: str, start: float, end: float, id: str | None) -> None:
        """Add a label, or change the one with this id."""
        folder, start, end = self._folder, round(start, 2), round(end, 2)
        if start < 0 or end - start < SHORTEST_LABEL:
            raise StreamdetError("the span is empty; give a start, then a later end")
        with self._lock:
            path = folder.video(video)
            cells: dict[str, str | float] = {"action": folder.action(action)}
            same = [
                other
                for other, row in folder.listed().items()
                if (row.video.resolve(), row.start, row.end, row.box) == (path, start, end, None)
            ]
            if id is None and not same:
                cells["video"] = self._cell(path)
            elif id is not None and folder.labels.find(id) and set(same) - {id}:
                raise StreamdetError("another label has just this span; change or remove that one")
            folder.labels.put(cells | {"start": start, "end": end}, id or next(iter(same), None))

    def draw(self, video: str, poselet: str, moment: float, box: Box) -> None:
        if box[2] - box[0] < 1 or box[3] - box[1] < 1:
            raise StreamdetError("the box is empty; drag from one corner to the opposite one")
        with self._lock:
            if not self._is_data(path := self._folder.video(video)):
                raise StreamdetError("training does not read this video yet; label a span first")
            cells: dict[str, str | float] = dict(zip(CORNERS, map(round, box), strict=True))
            cells |= {"video": self._cell(path), "poselet": fit_name(poselet), "time": moment}
            self._folder.boxes.put(cells)

    def erase(self, id: str) -> None:
        """Remove a drawn box."""
        with self._lock:
            self._remove(self._folder.boxes, lambda record: id_of(record) == id)

    def discard(self, id: str) -> None:
        """Take an example out of the data: its row, or its clip, and boxes left without a video."""
        folder = self._folder
        with self._lock:
            examples = folder.examples()
            if (row := examples.pop(id, None)) is None:
                raise StreamdetError("that example has changed meanwhile; look again")
            path, tables = row.video.resolve(), (folder.labels, folder.boxes)
            is_last = all(other.video.resolve() != path for other in examples.values())
            top, slash, _ = (name := folder.name_of(row.video)).partition("/")
            # Left in an action's sub-folder, it would still count as a clip.
            moves = is_last and slash and top not in ("", "..") and not folder.holds_recordings(top)
            aside = unused(folder.inside(f"{DISCARDED}/{name}")) if moves else None
            if aside:
                folder.inside(folder.name_of(row.video.parent))  # not through a link
            before = [table.text() for table in tables]
            if is_last:
                self._remove(folder.boxes, lambda record: record.video().resolve() == path)
            self._remove(folder.labels, lambda record: id_of(record) == id)
            if aside:
                aside.parent.mkdir(parents=True, exist_ok=True)
                row.video.rename(aside)
            after = [table.text() for table in tables]

        def undo() -> None:
            if after != [table.text() for table in tables] or (aside and row.video.exists()):
                raise StreamdetError(f"the folder has changed since; look in {DISCARDED}")
            if aside:
                aside.rename(row.video)
            for table, text in zip(tables, before, strict=True):
                if text != table.text():
                    write_text(table.path, text)

        self._undo = undo

    def undo(self) -> None:
        """Bring back what was discarded last."""
        with self._lock:
            undo, self._undo = self._undo, None
            if undo is None:
                raise StreamdetError(f"there is nothing to undo; look in {DISCARDED}")
            undo()

    def _remove(self, table: Table, unwanted: Callable[[Record], bool]) -> None:
        table.remove(unwanted, self._folder.inside(f"{DISCARDED}/{table.path.name}"))

    def _is_data(self, path: Path) -> bool:
        return any(row.video.resolve() == path for row in self._folder.examples().values())

    def _cell(self, path: Path) -> str:
        name = self._folder.name_of(path)
        return name if name[0].isalnum() else f"./{name}"  # never a spreadsheet's formula

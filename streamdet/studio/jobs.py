"""Long work in a process of its own: it stalls no camera, and cancelling ends it at once."""

import logging
import multiprocessing
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from streamdet.errors import StreamdetError
from streamdet.progress import Item, Progress

REPORT_INTERVAL = 0.1

Report = dict[str, Any]
Task = Callable[[Progress], Iterator[Report]]


class Job:
    """`status` gathers what the task has reported. `hear` may act on a report before that."""

    def __init__(self, task: Task, cache: Path, hear: Callable[[Report], None]) -> None:
        self.id = uuid.uuid4().hex
        self.status: Report = {"id": self.id, "state": "running", "stage": "Starting", "notes": []}
        self._began, self._cancelled = time.monotonic(), False
        context = multiprocessing.get_context("spawn")  # a fork would copy the cameras' locks
        reports, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(task, cache, theirs), daemon=True)
        with theirs:
            self._process.start()
        self._listener = threading.Thread(target=self._listen, args=(reports, hear), daemon=True)
        self._listener.start()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def cancel(self) -> None:
        self._cancelled = True
        self._process.kill()
        self._listener.join()

    def _listen(self, reports: Connection, hear: Callable[[Report], None]) -> None:
        try:
            with reports, suppress(EOFError):
                while not self._cancelled:
                    hear(report := reports.recv())
                    notes = self.status["notes"] + report.pop("notes", [])
                    self.status = self.status | report | {"notes": list(dict.fromkeys(notes))}
        except (StreamdetError, OSError) as error:
            if not self._cancelled:  # which may cut a report short
                self.status = self.status | _failure(error)
        finally:
            self._process.kill()
            self._process.join()
            if self.status["state"] == "running":
                died = _failure("the work stopped unexpectedly; see the terminal, and try again")
                self.status = self.status | ({"state": "cancelled"} if self._cancelled else died)


def _failure(cause: object) -> Report:
    return {"state": "failed", "error": str(cause)}


def _work(task: Task, cache: Path, reports: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the studio's to handle
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # the cameras come first
    os.environ["STREAMDET_CACHE"] = str(cache)
    reporter = _Reporter(reports)
    logging.getLogger("streamdet").addHandler(reporter)
    try:
        for report in task(reporter.progress):
            reporter.send(report)
        reporter.send({"state": "done"})
    except (StreamdetError, OSError) as error:
        reporter.send(_failure(error))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class _Reporter(logging.Handler):
    """Passes on progress, and warnings as notes."""

    def __init__(self, reports: Connection) -> None:
        super().__init__(logging.WARNING)
        self._reports, self._sending = reports, threading.Lock()

    def send(self, report: Report) -> None:
        with self._sending:
            self._reports.send(report)

    def emit(self, record: logging.LogRecord) -> None:
        self.send({"notes": [record.getMessage()]})

    def progress(self, steps: Iterable[Item], /, *, desc: str, total: int) -> Iterator[Item]:
        self.send({"stage": desc, "done": 0, "total": total})
        sent_at = 0.0
        for done, step in enumerate(steps, 1):
            yield step
            if time.monotonic() - sent_at > REPORT_INTERVAL:
                self.send({"stage": desc, "done": done, "total": total})
                sent_at = time.monotonic()

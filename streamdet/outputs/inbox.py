"""Where the feeds' messages wait for a subscriber's program. It never drops an event."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from streamdet.outputs.lines import describe_notice
from streamdet.outputs.messages import BACKLOG, NOTICES, Message

log = logging.getLogger(__name__)


class Inbox:
    def __init__(self, wanted: Callable[[Message], bool]) -> None:
        self.closed = False
        self.wakers: set[Callable[[], object]] = set()  # for readers that cannot block
        self._wanted = wanted
        self._items: deque[Message | Exception] = deque()
        self._changed = threading.Condition()

    @property
    def finished(self) -> bool:
        return self.closed and not self._items

    def put(self, item: Message | Exception) -> None:
        """When it is full, an event waits. Its socket may then overflow, which replay repairs."""
        precious = False
        if isinstance(item, dict):
            if item["type"] in NOTICES and not self.closed:
                log.warning("%s", describe_notice(item))
            if not self._wanted(item):
                return
            precious = item["type"] in ("event", *NOTICES) or item.get("state") == "stopped"
        with self._changed:
            if precious:
                self._changed.wait_for(lambda: len(self._items) < 2 * BACKLOG)
            if not self.closed and (precious or len(self._items) < BACKLOG):
                self._items.append(item)
                self._announce()

    def get(self, timeout: float | None) -> Message | None:
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, timeout)
            if not self._items:
                return None
            item = self._items.popleft()
            self._changed.notify_all()
        if isinstance(item, Exception):
            raise item
        return item

    def end(self) -> None:
        """Take no more, but leave what has come to be read."""
        with self._changed:
            self.closed = True
            self._announce()

    def close(self) -> None:
        with self._changed:
            self._items.clear()
            self.end()

    def _announce(self) -> None:
        self._changed.notify_all()
        for wake in list(self.wakers):
            wake()

"""Cameras queue for the cores, so that overload slows them all alike."""

import threading
from collections import deque


class Turns:
    """A semaphore that serves in order of arrival, which `threading.Semaphore` does not.

    With few threads analysing at once, those that decode get the CPU they need to keep up.
    """

    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._waiting: deque[threading.Lock] = deque()
        self._guard = threading.Lock()

    def __enter__(self) -> None:
        with self._guard:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(call := threading.Lock())
            call.acquire()
        call.acquire()  # until the thread before us releases it

    def __exit__(self, *_: object) -> None:
        with self._guard:
            if self._waiting:
                self._waiting.popleft().release()
            else:
                self._free += 1

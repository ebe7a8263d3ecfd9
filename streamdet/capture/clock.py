"""A connection's time, which never goes back whatever the camera's own clock does."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_LIVE_STEP = 3.0  # seconds between two frames; beyond it, the camera has set its clock
MOST_LAG = 3.0


class Clock:
    def __init__(self, period: float, live: bool) -> None:
        self._period, self._live = period, live
        self._offset = self._moment = self._read_at = 0.0
        self._stamp: float | None = None

    def tick(self, stamp: float, now: float) -> float:
        """Seconds since the first frame, for the frame with this stamp that was read just now."""
        if self._stamp is None:
            self._offset = -stamp
        else:
            stamp = stamp or self._stamp + self._period  # a frame without a time reads as 0
            if not 0 < stamp - self._stamp < (LONGEST_LIVE_STEP if self._live else math.inf):
                waited = now - self._read_at if self._live else 0
                self._offset = self._moment + max(self._period, waited) - stamp
        # An offset rather than a sum of steps, whose rounding would add up over weeks.
        self._stamp, self._read_at, self._moment = stamp, now, stamp + self._offset
        return round(self._moment, 6)


class LagWatch:
    """Notices that frames are piling up in the network's buffers, since decoding is too slow.

    A camera with a slow clock, or on a slow link, seems to fall behind as well. The difference is
    that our thread then spends its time waiting for it, rather than working or queueing for a core.
    """

    def __init__(self) -> None:
        self._restart(0.0)

    @contextmanager
    def sampling(self) -> Iterator[None]:
        """Around work that waits for nothing, to learn how long a second of CPU takes to get."""
        wall, cpu = time.perf_counter(), time.thread_time()
        yield
        self._sampled_wall += time.perf_counter() - wall
        self._sampled_cpu += time.thread_time() - cpu

    def is_overrun(self, moment: float) -> bool:
        elapsed = time.perf_counter() - self._since
        lag = elapsed - (moment - self._moment)
        if 0 < lag < MOST_LAG:
            return False
        slowness = max(1, self._sampled_wall / self._sampled_cpu) if self._sampled_cpu else 1
        busy = slowness * (time.thread_time() - self._cpu)
        self._restart(moment)
        return lag >= MOST_LAG and busy > elapsed / 2

    def _restart(self, moment: float) -> None:
        self._moment, self._since, self._cpu = moment, time.perf_counter(), time.thread_time()
        self._sampled_wall = self._sampled_cpu = 0.0

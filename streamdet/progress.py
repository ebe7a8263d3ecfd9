"""Long work reports through a `Progress`; the library itself prints nothing."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MOST_WORKERS = 4


class Progress(Protocol):
    """Wraps the steps of one stage, as `tqdm.tqdm` does."""

    def __call__(self, steps: Iterable[Item], /, *, desc: str, total: int) -> Iterable[Item]: ...


def silent(steps: Iterable[Item], /, *, desc: str, total: int) -> Iterable[Item]:
    return steps


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], stage: str, progress: Progress
) -> list[Outcome]:
    """Map over threads, in order. The heavy parts of all such work release the GIL."""
    pool = ThreadPoolExecutor(min(MOST_WORKERS, usable_cores()))
    try:
        return list(progress(pool.map(work, items), desc=stage, total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)

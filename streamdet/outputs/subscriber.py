"""Receiving what detectors publish, with every event once and in order. Needs pyzmq only."""

import os
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

from streamdet.errors import StreamdetError
from streamdet.outputs.feed import Feed
from streamdet.outputs.inbox import Inbox
from streamdet.outputs.messages import DEFAULT_ENDPOINT, NOTICES, Message, topic_of
from streamdet.outputs.typed import AnyMessage

Names = str | Iterable[str]
Folder = str | os.PathLike[str]


class _Subscription:
    def __init__(
        self,
        *endpoints: str,
        topics: Names = "",
        cameras: Names | None = None,
        actions: Names | None = None,
        notices: bool | None = None,
        history: bool = True,
        after: Iterable[Mapping[str, Any]] = (),
        keys: Folder | Mapping[str, Folder] | None = None,
    ) -> None:
        """Follow the detectors at these endpoints.

        topics, cameras, actions: a message must pass each one given. Only events pass `actions`.
        notices: give `gap` and `restart` too. By default yes, unless `topics` or `actions` is set.
        history: begin with the events that a detector still holds from before we joined.
        after: the last event that an earlier subscriber handled, from each detector.
        keys: a client's folder from `streamdet keys`, or one for each endpoint that needs it.
        """
        prefixes = _tuple(topics)
        chosen = {"camera": cameras, "action": actions}
        names = {field: _tuple(given) for field, given in chosen.items() if given is not None}
        told = "" in prefixes and actions is None if notices is None else notices

        def wanted(message: Message) -> bool:
            if message["type"] in NOTICES:
                return told
            named = all(message.get(field) in given for field, given in names.items())
            return named and topic_of(message).startswith(prefixes)

        self._inbox = Inbox(wanted)
        weakref.finalize(self, self._inbox.close)
        endpoints = tuple(dict.fromkeys(endpoints or [DEFAULT_ENDPOINT]))
        handled = [dict(message) for message in ([after] if isinstance(after, dict) else after)]
        # With several detectors, there is no telling whose the handled events were.
        run = handled[-1]["run"] if handled and len(endpoints) == 1 else ""
        try:
            for endpoint in endpoints:
                lock = _lock(keys.get(endpoint) if isinstance(keys, Mapping) else keys)
                feed = Feed(endpoint, prefixes if actions is None else (), lock, self._inbox)
                feed.start(history, handled, run)
        except StreamdetError:
            self.close()
            raise

    def close(self) -> None:
        self._inbox.close()


class Subscriber(_Subscription):
    """Iterate for messages, as dictionaries."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[AnyMessage]:
        while not self._inbox.finished:
            # Short waits, since Ctrl-C does not interrupt one on Windows.
            if (message := self.receive(timeout=0.25)) is not None:
                yield message

    def receive(self, timeout: float | None = None) -> AnyMessage | None:
        """The next message, or None after `timeout` seconds."""
        return cast(AnyMessage | None, self._inbox.get(timeout))


class AsyncSubscriber(_Subscription):
    """The same for asyncio. A cancelled wait loses no message."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def __aiter__(self) -> AsyncIterator[AnyMessage]:
        while (message := await self.receive()) is not None:
            yield message

    async def receive(self, timeout: float | None = None) -> AnyMessage | None:
        """The next message, or None after `timeout` seconds."""
        import asyncio  # slow to load, and only its users need it

        loop, arrived = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(arrived.set)

        self._inbox.wakers.add(wake)
        try:
            async with asyncio.timeout(timeout):
                while (message := self._inbox.get(0)) is None and not self._inbox.finished:
                    await arrived.wait()
                    arrived.clear()
                return cast(AnyMessage | None, message)
        except TimeoutError:
            return None
        finally:
            self._inbox.wakers.discard(wake)


def _tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _lock(folder: Folder | None) -> dict[int, bytes]:
    if folder is None:
        return {}
    from streamdet.outputs.keys import client_options  # loads asyncio

    return client_options(Path(folder))

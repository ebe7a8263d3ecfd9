"""One camera as the page sees it: its newest picture, with what the detector found there."""

import threading
from typing import Any

from streamdet.capture.buffer import Frame
from streamdet.recogniser import Result
from streamdet.studio.ring import Ring, Still

LONGEST_WAIT = 1.0


class Feed:
    def __init__(self, most_bytes: int) -> None:
        self.ring = Ring(most_bytes)
        self._newest: tuple[Still, Result] | None = None
        self._arrived = threading.Condition()

    def add(self, frame: Frame, result: Result) -> None:
        still = Still.of(frame.image, frame.time)
        self.ring.add(still)
        with self._arrived:
            self._newest = still, result
            self._arrived.notify_all()

    def after(self, time: float) -> tuple[Still, dict[str, Any]] | None:
        """The newest frame once it is later than `time`, or None if none comes soon."""
        with self._arrived:
            newest = self._arrived.wait_for(
                lambda: self._newest if self._newest and self._newest[0].time > time else None,
                LONGEST_WAIT,
            )
        return newest and (newest[0], _sight(newest[1]))


def _sight(result: Result) -> dict[str, Any]:
    """Each region's likeliest action, and each action where it is likeliest."""
    regions, actions = [], {}
    for region in result.regions:
        name, best = max(region.actions.items(), key=lambda item: item[1].probability)
        regions.append({"box": region.box, "action": name, "probability": best.probability})
    for name in result.regions[0].actions if result.regions else ():
        best = max((region.actions[name] for region in result.regions), key=lambda a: a.probability)
        actions[name] = {"probability": round(best.probability, 3), "seen": best.keyframes_seen}
    return {"regions": regions, "actions": actions}

"""A detector's side of the conversation, without video."""

import time

from streamdet.events import Event
from streamdet.outputs.messages import Composer
from streamdet.recogniser import Result

ACTIONS = ("kick", "wave")


class Speaker:
    """Makes well-formed messages for an output, and remembers the events."""

    def __init__(self, send, run="run1"):
        self.send, self.run, self.events, self._composers = send, run, [], {}

    def event(self, camera="door", action="kick", phase="confirmed", id=None):
        event = Event(id or len(self.events) + 1, phase, action, 0.9, 2, 1, 2, 4, 4, (8, 8, 40, 40))
        self.events.append(self._say(self._composer(camera).event(event, time.time())))
        return self.events[-1]

    def prediction(self, camera="door"):
        return self._say(self._composer(camera).prediction(Result(2, [], []), time.time()))

    def status(self, camera="door", state="online", actions=ACTIONS):
        rates = {"analysed": 30, "dropped": 2, "analysed_rate": 15.0, "latency": None}
        fields = {"state": state, "reason": None, "time": 2, "overloaded": False, **rates}
        return self._say(self._composer(camera).status(actions, **fields))

    def hear(self, subscriber, count, seconds=30):
        """So many messages other than status, which goes on as a detector's would."""
        heard, deadline = [], time.monotonic() + seconds
        while len(heard) < count:
            assert time.monotonic() < deadline, heard
            if (message := subscriber.receive(0.05)) is None:
                self.status()
            elif message["type"] != "status":
                heard.append(message)
        return heard

    def meet(self, subscriber):
        """Until a subscriber that takes status is connected."""
        deadline = time.monotonic() + 30
        while (message := subscriber.receive(0.05)) is None or message["run"] != self.run:
            assert time.monotonic() < deadline
            self.status()

    def _composer(self, camera):
        return self._composers.setdefault(camera, Composer(self.run, camera))

    def _say(self, message):
        self.send(message)
        return message

"""MQTT, with Home Assistant's discovery. The client's own thread does all the waiting."""

import hashlib
import json
import logging
import re
import ssl
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streamdet import __version__
from streamdet.errors import StreamdetError
from streamdet.outputs.messages import Message, to_json

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE = 15
HELD_EVENTS = 1000  # while the broker is away
OFF_DELAY = 30  # Home Assistant clears a sensor whose ON has not been repeated for so long
FAREWELL_TIME = 0.3

log = logging.getLogger(__name__)


class Mqtt:
    def __init__(self, url: str, name: str) -> None:
        self._name, self._root = name, f"streamdet/{_level(name)}"
        self._retained = {f"{self._root}/availability": "online"}  # said again at each connection
        self._under_way: dict[str, set[str]] = defaultdict(set)  # confirmed ids, by state topic
        self._lock = threading.Lock()
        self._complaint = ""
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.will_set(f"{self._root}/availability", "offline", qos=1, retain=True)
        client.max_queued_messages_set(HELD_EVENTS)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._greet
        client.on_connect_fail = lambda *_: self._complain("cannot be reached")
        client.on_disconnect = self._note_loss
        self._aim(url)
        client.loop_start()

    def __call__(self, message: Message) -> None:
        if message["type"] not in ("event", "status"):
            return
        camera = f"{self._root}/{_level(message['camera'])}"
        if message["type"] == "event":
            action = f"{camera}/{_level(message['action'])}"
            self._client.publish(f"{action}/event", to_json(message), qos=1)
            ids = self._under_way[f"{action}/state"]
            (ids.add if message["phase"] == "confirmed" else ids.discard)(message["id"])
            self._retain(f"{action}/state", "ON" if ids else "OFF")
            return
        for name in message["event_seqs"]:
            state = f"{camera}/{_level(name)}/state"
            if state not in self._retained:
                self._announce(message["camera"], name, camera, state)
            on = bool(self._under_way[state])
            self._retain(state, "ON" if on else "OFF", repeat=on)
        online = message["state"] == "online"
        self._retain(f"{camera}/availability", "online" if online else "offline")

    def close(self) -> None:
        """Joins no thread, since the client's may be waiting for a broker that is away."""
        farewell = self._client.publish(f"{self._root}/availability", "offline", 1, retain=True)
        with suppress(RuntimeError, ValueError):  # not connected, or the queue is full
            farewell.wait_for_publish(FAREWELL_TIME)
        # Again, outside the queue, which may be full: a clean goodbye cancels the last will.
        self._retain(f"{self._root}/availability", "offline")
        self._client.disconnect()

    def _aim(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port, host = parts.port or PORTS[parts.scheme], parts.hostname or ""
            if parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
            host.encode("idna")  # or the client's thread would die of it
            self._client.connect_async(host, port, KEEPALIVE)
        except (ValueError, KeyError):
            raise StreamdetError(
                "the MQTT broker is not a URL (not shown, as it may hold a password); write it "
                "like mqtt://user:password@host:1883, with # as %23, / as %2F and @ as %40"
            ) from None
        self._shown = f"{host}:{port}"
        if parts.username:
            self._client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            self._client.tls_set_context(ssl.create_default_context())

    def _announce(self, camera: str, action: str, camera_topic: str, state_topic: str) -> None:
        sensor = _identifier(self._name, camera, action)
        config = {
            "name": action,
            "unique_id": sensor,
            "state_topic": state_topic,
            "off_delay": OFF_DELAY,
            "availability": [{"topic": f"{t}/availability"} for t in (self._root, camera_topic)],
            "availability_mode": "all",
            "device": {"identifiers": [_identifier(self._name, camera)], "name": camera},
            "origin": {"name": "streamdet", "sw_version": __version__},
        }
        self._retain(f"homeassistant/binary_sensor/{sensor}/config", json.dumps(config))

    def _retain(self, topic: str, payload: str, repeat: bool = False) -> None:
        with self._lock:
            if repeat or self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if self._client.is_connected():
                    self._client.publish(topic, payload, retain=True)

    def _greet(self, client: Client, _data: Any, _flags: Any, answer: Any, _more: Any) -> None:
        if answer.is_failure:
            self._complain(f"refuses us ({answer}), so check the user and password")
            return
        self._complaint = ""
        log.info("connected to the MQTT broker at %s", self._shown)
        with self._lock:
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)

    def _note_loss(self, _client: Client, _data: Any, _flags: Any, cause: Any, _more: Any) -> None:
        if cause.is_failure and not self._complaint:
            self._complain("has hung up")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("the MQTT broker at %s %s; still trying", self._shown, complaint)
        self._complaint = complaint


def _level(name: str) -> str:
    """A name as one level of a topic, with no wildcard or control code."""

    def escape(character: str) -> str:
        plain = character.isprintable() and character not in "/+#%"
        return character if plain else quote(character, safe="", errors="replace")

    return "".join(map(escape, name))


def _identifier(*names: str) -> str:
    """Home Assistant takes only ASCII letters, digits, - and _; the digest keeps names apart."""
    words = re.sub(r"[^A-Za-z0-9]+", "_", " ".join(names))[:80]
    return f"streamdet_{words}_{hashlib.sha256(ascii(names).encode()).hexdigest()[:8]}"

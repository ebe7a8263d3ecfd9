"""MQTT against a real Mosquitto, and Prometheus metrics."""

import json
import signal
import subprocess
import sys
import urllib.request
from contextlib import closing

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from prometheus_client.parser import text_string_to_metric_families
from support import STREAMDET, free_port, program, wait_until
from talk import Speaker

from streamdet import StreamdetError
from streamdet.outputs.mqtt import Mqtt
from streamdet.site.delivery import Delivery, deliver


class Broker:
    """Mosquitto with a password, and a client that notes all that it is sent."""

    def __init__(self, spawn, folder):
        self._spawn, self._config, self._port = spawn, folder / "mosquitto.conf", free_port()
        self.url = f"mqtt://me:s3cret%40word@127.0.0.1:{self._port}"
        passwords = folder / "passwords"
        adding = [program("mosquitto_passwd"), "-c", "-b", passwords, "me", "s3cret@word"]
        subprocess.run(adding, check=True, capture_output=True)
        # `user` matters only to root, who would otherwise become one that cannot read our files.
        settings = f"listener {self._port} 127.0.0.1\npassword_file {passwords}\nuser root\n"
        self._config.write_text(settings + "log_dest none\n")
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set("me", "s3cret@word")
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_message = lambda _c, _d, m: self.heard.append((m.topic, m.payload.decode()))
        self.client.connect_async("127.0.0.1", self._port)

    def start(self):
        self.heard = []
        self.process = self._spawn(program("mosquitto"), "-c", self._config)
        self.client.loop_start()
        wait_until(self.client.is_connected)

    def await_value(self, topic, value):
        wait_until(lambda: dict(self.heard[:]).get(topic) == value)

    def sensors(self):
        latest = dict(self.heard[:])
        return [
            json.loads(latest[t]) for t in latest if t.startswith("homeassistant/binary_sensor/")
        ]


@pytest.fixture
def broker(spawn, tmp_path):
    broker = Broker(spawn, tmp_path)
    yield broker
    broker.client.disconnect()


def test_a_run_is_discovered_and_its_death_told_by_the_will(broker, spawn, waving):
    broker.start()
    port = free_port()
    options = [
        "--model",
        "gestures",
        "--realtime",
        "--loop",
        "--no-publish",
        "--mqtt-name",
        "home",
        "--metrics",
    ]
    detector = spawn(*STREAMDET, "run", f"door={waving}", *options, port, "--mqtt", broker.url)
    wait_until(lambda: len(broker.sensors()) == 3, 180)
    wave = next(sensor for sensor in broker.sensors() if sensor["name"] == "wave")
    for availability in wave["availability"]:
        broker.await_value(availability["topic"], "online")
    broker.await_value(wave["state_topic"], "ON")
    broker.await_value(wave["state_topic"], "OFF")
    assert json.loads(dict(broker.heard)["streamdet/home/door/wave/event"])["action"] == "wave"
    assert scrape(port)["streamdet_events_total", "wave", "door", "confirmed"] >= 1
    detector.kill()
    broker.await_value("streamdet/home/availability", "offline")


def test_odd_names_overlapping_events_and_a_broker_that_comes_and_goes(broker):
    camera, topic = "Tür/+#", "streamdet/home/Tür%2F%2B%23"
    with closing(Mqtt(broker.url, "home")) as mqtt:
        speaker = Speaker(mqtt)
        speaker.status(camera, actions=["a b", "a_b"])
        speaker.event(camera, "a b", id=1), speaker.event(camera, "a b", id=2)
        broker.start()
        broker.await_value(f"{topic}/a b/state", "ON")
        broker.await_value(f"{topic}/a_b/state", "OFF")
        assert len({sensor["unique_id"] for sensor in broker.sensors()}) == 2

        speaker.event(camera, "a b", "ended", id=1)
        speaker.status(camera, "offline", [])
        broker.await_value(f"{topic}/availability", "offline")
        assert dict(broker.heard)[f"{topic}/a b/state"] == "ON"

        broker.process.send_signal(signal.SIGSTOP)
        for _ in range(3000):  # more than is held; none may wait for the broker
            speaker.event(camera, "a_b", "early")
        speaker.event(camera, "a b", "ended", id=2)
        broker.process.kill(), broker.process.wait()
        broker.start()
        broker.await_value(f"{topic}/a b/state", "OFF")
        wait_until(lambda: len(broker.sensors()) == 2)
    broker.await_value("streamdet/home/availability", "offline")


def test_the_broker_s_password_is_blamed_but_never_shown(broker, caplog):
    broker.start()
    with closing(Mqtt(broker.url.replace("word", "other"), "home")):
        wait_until(lambda: "check the user and password" in caplog.text)
    for url in ("me:s3cret@127.0.0.1", "mqtt://me:s3cret#1@127.0.0.1", "mqtt://me:1/s3cret@x"):
        with pytest.raises(StreamdetError, match="not a URL") as error:
            Mqtt(url, "home")
        assert "s3cret" not in caplog.text + str(error.value)


def scrape(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    samples = [sample for family in families for sample in family.samples]
    return {(s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for s in samples}


def test_metrics_follow_status_and_events(caplog):
    port, camera = free_port(), 'Tür "1"\n'
    with deliver(Delivery(publish=False, metrics=str(port))) as ([metrics], _):
        speaker = Speaker(metrics)
        for state in ("online", "offline", "offline", "online"):
            speaker.status(camera, state)
        speaker.event(camera)
        values = scrape(port)
    assert values["streamdet_camera_online", camera] == 1
    assert values["streamdet_outages_total", camera] == 1
    assert values["streamdet_frames_dropped_total", camera] == 2
    assert values["streamdet_events_total", "kick", camera, "confirmed"] == 1
    assert values["streamdet_events_total", "wave", camera, "confirmed"] == 0
    assert "is open" not in caplog.text


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "streamdet.outputs.mqtt")
    monkeypatch.setitem(sys.modules, "paho.mqtt.client", None)
    wanted = Delivery(publish=False, mqtt="mqtt://127.0.0.1")
    with pytest.raises(StreamdetError, match=r"pip install '.\[mqtt\]'"), deliver(wanted):
        pass

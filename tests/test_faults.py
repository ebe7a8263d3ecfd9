"""One site on real RTSP servers, with a different fault on each camera, all at once."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest
from rig import RtspServer, encode
from support import STREAMDET, assert_follows_the_contract, free_port, program, wait_until

from streamdet import Subscriber

PROMISED = 5
SLACK = 3  # for a loaded machine; tools/soak.py measures the real delays
TALKATIVE = {"OPENCV_FFMPEG_LOGLEVEL": "56", "OPENCV_LOG_LEVEL": "DEBUG"}
FAULTS = {"absent": "libx264", "killed": "libx265", "frozen": "libx264", "changed": "mjpeg"}


class Site:
    def __init__(self, stack, folder, waving):
        self.messages, self.delays = [], {}
        self.videos = {
            codec: encode(waving, folder / f"{codec}.{kind}", "320x240", 15, codec)
            for codec, kind in {"libx264": "mp4", "libx265": "mp4", "mjpeg": "avi"}.items()
        }
        self.larger = encode(waving, folder / "larger.mp4", "480x360", 10)
        self.servers = {name: stack.enter_context(RtspServer()) for name in ["steady", *FAULTS]}
        for name in self.servers.keys() - {"absent"}:
            self.play(name)
        sources = {name: server.url for name, server in self.servers.items()}
        sources |= {"wrong": sources["steady"].replace("s3cret", "hunter2"), "webcam": "63"}
        endpoint = f"tcp://127.0.0.1:{free_port()}"
        (folder / "cameras.toml").write_text(
            f'model = "gestures"\npublish = "{endpoint}"\n'
            + "".join(
                f'[[camera]]\nname = "{name}"\nsource = "{source}"\n'
                for name, source in sources.items()
            ).replace(RtspServer.password, "${PASSWORD}")
        )
        subscriber = stack.enter_context(Subscriber(endpoint))
        threading.Thread(target=self.messages.extend, args=[subscriber]).start()
        command = [
            *STREAMDET,
            "run",
            "--config",
            folder / "cameras.toml",
            "--jsonl",
            folder / "log",
        ]
        env = os.environ | {"PASSWORD": RtspServer.password} | TALKATIVE
        self.process = Popen(command, env=env, stdout=PIPE, stderr=PIPE, text=True)
        stack.callback(self.process.kill)

    def play(self, name):
        self.servers[name].play(self.videos[FAULTS.get(name, "libx264")])

    def of(self, camera, kind):
        return [m for m in self.messages[:] if (m["camera"], m["type"]) == (camera, kind)]

    def await_state(self, camera, state):
        began = time.monotonic()
        wait_until(lambda: [m["state"] for m in self.of(camera, "status")[-1:]] == [state], 120)
        return time.monotonic() - began

    def await_action(self, camera):
        before = len(self.of(camera, "event"))
        wait_until(lambda: "confirmed" in [m["phase"] for m in self.of(camera, "event")[before:]])

    def suffer(self, fault):
        server = self.servers[fault]
        if fault != "absent":
            self.await_action(fault)
        if fault == "frozen":
            server.process.send_signal(signal.SIGSTOP)
        else:
            server.kill()
        lost = self.await_state(fault, "offline")
        if fault == "frozen":
            server.process.send_signal(signal.SIGCONT)
        elif fault == "changed":
            server.play(self.larger, "cam", "-output_ts_offset", "40000")
        else:
            self.play(fault)
        self.delays[fault] = lost, self.await_state(fault, "online")
        self.await_action(fault)


@pytest.fixture(scope="module")
def site(tmp_path_factory, waving):
    program("mediamtx"), program("ffmpeg")
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        site = Site(stack, folder, waving)
        wait_until(lambda: site.messages, 180)
        with ThreadPoolExecutor(len(FAULTS)) as pool:
            list(pool.map(site.suffer, FAULTS))
        site.await_action("steady")
        site.servers["frozen"].process.send_signal(signal.SIGSTOP)  # its read blocks
        began = time.monotonic()
        site.process.terminate()
        site.printed = "".join(site.process.communicate(timeout=30))
        site.stopping_time = time.monotonic() - began
        site.logged = [json.loads(line) for line in (folder / "log").read_text().splitlines()]
        wait_until(lambda: site.messages[-1] == site.logged[-1])
    return site


@pytest.mark.parametrize("fault", FAULTS)
def test_a_camera_goes_offline_and_comes_back_in_time(site, fault):
    assert max(site.delays[fault]) < PROMISED + SLACK


@pytest.mark.parametrize("fault", ["killed", "frozen", "changed"])
def test_no_event_spans_an_outage_and_time_goes_on(site, fault):
    messages = [m for m in site.logged if m["camera"] == fault]
    states = [m.get("state") for m in messages]
    outage = states.index("offline", states.index("online"))
    before, after = messages[:outage], messages[outage:]
    assert not {m.get("id") for m in before} & {m.get("id") for m in after} - {None}
    assert all(m["start"] > after[0]["time"] for m in after if m["type"] == "event")
    last = [m for m in before if m["type"] == "prediction"][-1]
    first = next(m for m in after if m["type"] == "prediction")
    gap = first["captured_at"] - last["captured_at"]
    assert first["time"] - last["time"] == pytest.approx(gap, abs=2)


def test_boxes_follow_the_new_size(site):
    first, *_, last = [m["box"] for m in site.of("changed", "event") if m["phase"] == "confirmed"]
    assert last[2] / first[2] == pytest.approx(1.5, rel=0.15)


def test_the_steady_camera_is_not_disturbed(site):
    states = [m["state"] for m in site.of("steady", "status")]
    assert "offline" not in states[states.index("online") :]
    times = [m["captured_at"] for m in site.of("steady", "prediction")]
    assert max(map(float.__sub__, times[1:], times)) < 2


@pytest.mark.parametrize(
    ("camera", "cause"),
    [("wrong", "password is probably wrong"), ("absent", "cannot reach"), ("webcam", "plugged in")],
)
def test_the_cause_is_named_in_status_and_once_in_the_log(site, camera, cause):
    assert any(cause in (m["reason"] or "") for m in site.of(camera, "status"))
    lines = [line for line in site.printed.splitlines() if f"{camera} is offline" in line]
    assert sum(cause in line for line in lines) == 1


def test_no_password_gets_out(site):
    said = site.printed + json.dumps(site.logged)
    assert "s3cret" not in said
    assert "hunter2" not in said


def test_sigterm_during_a_blocked_read_closes_every_event(site):
    assert site.process.returncode == 0, site.printed
    assert site.stopping_time < 3
    assert_follows_the_contract(site.logged)
    heard, sent = ([m for m in ms if m["type"] == "event"] for ms in (site.messages, site.logged))
    assert heard == sent

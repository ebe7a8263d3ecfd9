"""Clocks, lag and logins of live cameras."""

import base64
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import cv2
import pytest
from rig import RtspServer, encode
from support import free_port, program, wait_until

from streamdet import StreamdetError, open_source
from streamdet.capture import buffer, clock, connections, decoder, diagnosis
from streamdet.capture.clock import Clock, LagWatch
from streamdet.capture.diagnosis import refusal
from streamdet.capture.source import parse_source

MONTH = 31 * 86400


def test_a_camera_that_sets_its_clock_does_not_move_ours():
    stamps = [500.0, 500.1, 500.2, 90_000.0, 90_000.1, 3.0, 3.1, 0, 3.3]
    ours = Clock(0.1, live=True)
    assert [ours.tick(stamp, n / 10) for n, stamp in enumerate(stamps)] == pytest.approx(
        [n / 10 for n in range(9)]
    )


def test_a_month_of_ticks_adds_up_to_no_error():
    ours, step = Clock(1 / 30, live=True), 89 / 30
    for n in range(round(MONTH / step)):
        moment = ours.tick(7.7 + n * step, n * step)
    assert moment == pytest.approx(n * step, abs=1e-6)


class FakeTime:
    wall = cpu = 0.0

    def perf_counter(self):
        return self.wall

    def thread_time(self):
        return self.cpu


@pytest.mark.parametrize(
    ("work", "slowness", "wait", "overrun"),
    [
        pytest.param(0.01, 1, 0.09, False, id="at ease"),
        pytest.param(0.09, 1, 0.01, False, id="only just keeping up"),
        pytest.param(0.01, 1, 0.19, False, id="a slow clock in the camera"),
        pytest.param(0.15, 1, 0, True, id="too large for a core"),
        pytest.param(0.01, 15, 0, True, id="queueing for a core"),
    ],
)
def test_lag_is_blamed_on_us_only_when_it_is_ours(monkeypatch, work, slowness, wait, overrun):
    monkeypatch.setattr(clock, "time", fake := FakeTime())
    watch, verdicts = LagWatch(), []
    for frame in range(300):
        fake.wall += wait
        verdicts.append(watch.is_overrun(frame / 10))
        with watch.sampling():
            fake.cpu += work
            fake.wall += work * slowness
    assert any(verdicts) == overrun


def test_an_unplugged_webcam_is_retried_at_a_pace(waving, monkeypatch):
    """No webcam can be had in a test, so OpenCV's handle is stood in for."""
    plugged, attempts, real = threading.Event(), [], cv2.VideoCapture

    class Webcam:
        def __init__(self, _index):
            attempts.append(time.monotonic())
            self._video, self._alive = real(str(waving)), plugged.is_set()

        def isOpened(self):
            return self._alive

        def grab(self):
            time.sleep(1 / 30)
            return plugged.is_set() and self._video.grab()

        def __getattr__(self, name):
            return getattr(self._video, name)

    monkeypatch.setattr(decoder.cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(connections, "RETRY_PAUSE", 0.2)
    with pytest.raises(StreamdetError, match="plugged in"):
        open_source(0)
    with open_source(0, retry=True) as stream:
        frames = []
        for _ in range(2):
            wait_until(lambda: stream.state == "offline")
            del attempts[:]
            wait_until(lambda: len(attempts) > 2)
            assert min(b - a for a, b in pairwise(attempts[:])) > 0.19
            plugged.set()
            frames.append(stream.read(timeout=30))
            plugged.clear()
    assert frames[1].time - frames[0].time > 0.5


def test_a_camera_that_is_frozen_from_the_start_goes_offline_during_the_open(monkeypatch):
    monkeypatch.setattr(buffer, "LONGEST_SILENCE", 0.2)
    monkeypatch.setattr(diagnosis, "ANSWER_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/cam"
        stream = open_source(url, retry=True)
        assert stream.read(timeout=0.3) is None
        assert stream.state == "offline"
        assert "takes connections but is silent" in refusal(parse_source(url))
    stream.close(timeout=30)


def test_a_digest_login_is_told_from_a_wrong_path(waving, tmp_path):
    program("mediamtx"), program("ffmpeg")
    with RtspServer(login="digest") as server:
        server.play(encode(waving, tmp_path / "a.mp4", "64x48", 5))
        assert refusal(parse_source(server.url)) is None
        assert "no stream at that path" in refusal(parse_source(server.url_of("other")))
        assert "password" in refusal(parse_source(server.url.replace("s3cret", "other")))


def test_open_source_names_why_a_url_fails_but_not_its_password():
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:a@b").decode()
            self.send_response(404 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for password, port, cause in [
            ("hunter2", server.server_port, "password is probably wrong"),
            ("a%40b", server.server_port, "no stream at that path"),
            ("hunter2", free_port(), "connection refused"),
        ]:
            with pytest.raises(StreamdetError, match=cause) as error:
                open_source(f"http://me:{password}@127.0.0.1:{port}/video")
            assert password not in str(error.value)
        server.shutdown()

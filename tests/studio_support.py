"""A camera whose figure does as it is told, and a studio to point at it."""

import json
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from support import STREAMDET

from streamdet.demo.scene import FPS, Scene
from streamdet.studio.ring import Still

RATE = 15


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


class Actor(ThreadingHTTPServer):
    """MJPEG on loopback, at a webcam's pace: a figure that stands until it is given a cue."""

    def __init__(self, motions, seed=0):
        super().__init__(("127.0.0.1", 0), _Streamer)
        scene = Scene(motions, seed, pause=0.1)
        frames = enumerate(scene.frames())
        stills = [Still.of(image, n / FPS) for n, image in frames if n % (FPS // RATE) == 0]
        self._parts = {motion: deque() for motion in motions}
        for motion, (start, end) in zip(motions, scene.spans, strict=True):
            self._parts[motion].append([s.jpeg for s in stills if start <= s.time <= end + 0.1])
        self.coming, self.shown = deque(), stills[0].jpeg
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def do(self, motion):
        """Each performance differs from those before it, until they run out."""
        self.coming.extend(self._parts[motion][0])
        self._parts[motion].rotate(-1)

    def __exit__(self, *_):
        self.shown = None
        self.shutdown()
        self.server_close()


class _Streamer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        actor = self.server
        with suppress(OSError):
            while jpeg := actor.shown:
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(1 / RATE - time.monotonic() % (1 / RATE))
                if actor.coming:
                    actor.shown = actor.coming.popleft()

    def log_message(self, *_):
        pass


class Client:
    def __init__(self, url):
        self.url = url
        self.origin, self.token = url.split("/?token=")

    def ask(self, path, method="GET", headers=None, body=None):
        """The status, headers and body."""
        request = Request(self.origin + path, body, headers or {}, method=method)
        try:
            response = build_opener(ProxyHandler({})).open(request, timeout=120)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def path(self, order, **arguments):
        return f"/api/{order}?{urlencode(arguments | {'token': self.token})}"

    def call(self, method, order, body=None, **arguments):
        return json.loads(self.ask(self.path(order, **arguments), method, body=body)[2])

    def state(self):
        return self.call("GET", "state")


def start_studio(spawn, *words, **options):
    command = [*STREAMDET, "studio", "--no-browser", *words]
    process = spawn(*command, stdout=subprocess.PIPE, **options)
    return process, Client(process.stdout.readline().strip())

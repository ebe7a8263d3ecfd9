"""Run a site while its RTSP servers and its subscribers are killed and frozen at random.

Needs the test extra, POSIX signals, and mediamtx and ffmpeg on PATH. Exits with 1 on a failure.
"""

import json
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import psutil
from rig import RtspServer, encode, free_port

from streamdet import Subscriber
from streamdet.demo.scene import DEMO_GESTURES, record

SERVERS, SUBSCRIBERS = 2, 3
CALM, FAULT = (5, 25), (5, 9)  # seconds; mediamtx drops its publishers after 10
PROMISED = 5.0
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
MOST_GROWTH = {"memory in MB": 10, "threads": 0, "descriptors less subscribers": 0}

# Writes each event down, and goes on from the last one written when it is started again.
SUBSCRIBER = """
import json, sys, streamdet
with open(sys.argv[2], "a+") as file:
    file.seek(0)
    handled = [json.loads(line) for line in file.readlines()[-1:]]
    for event in streamdet.Subscriber(sys.argv[1], topics="event/", after=handled):
        file.write(json.dumps(event) + "\\n")
        file.flush()
"""


class Soak:
    def __init__(self, stack: ExitStack, folder: Path, cameras: int) -> None:
        self.ending, self.folder, self._stack = threading.Event(), folder, stack
        self.faults: Counter[str] = Counter()
        self.delays: dict[str, list[float]] = defaultdict(list)
        self.samples: list[tuple[float, int, int]] = []
        self.states = {f"cam{n}": "" for n in range(cameras)}
        self.endpoint = f"tcp://127.0.0.1:{free_port()}"
        record(folder / "scene.avi", DEMO_GESTURES, seed=201, pause=1.5)
        self.video = encode(folder / "scene.avi", folder / "scene.mp4", "320x240", 10)
        self.servers = [stack.enter_context(RtspServer()) for _ in range(SERVERS)]
        for server in self.servers:
            server.play(self.video)
        (folder / "cameras.toml").write_text(
            f'model = "gestures"\npublish = "{self.endpoint}"\njsonl = "sent"\n'
            + 'snapshots = "snapshots"\nsnapshots_mb = 1\n'
            + "".join(
                f'[[camera]]\nname = "{name}"\nsource = "{self.servers[n % SERVERS].url}"\n'
                for n, name in enumerate(self.states)
            )
        )
        command = [sys.executable, "-m", "streamdet", "run", "--config", f"{folder}/cameras.toml"]
        log = stack.enter_context((folder / "log").open("w"))
        self.detector = subprocess.Popen(command, stdout=log, stderr=log)
        stack.callback(self.detector.kill)
        self.subscribers = [self._subscribe(n) for n in range(SUBSCRIBERS)]
        statuses = stack.enter_context(Subscriber(self.endpoint, topics="status/"))
        threading.Thread(target=self._watch, args=[statuses], daemon=True).start()

    def trouble_server(self, number: int, rng: random.Random) -> None:
        server, cameras = self.servers[number], list(self.states)[number::SERVERS]
        for how in self._faults("server", rng):
            assert server.process is not None
            server.process.send_signal(SIGNALS[how])
            self.delays["offline"].append(delay := self.await_state(cameras, "offline"))
            time.sleep(max(0, rng.uniform(*FAULT) - delay))
            if how == "killed":
                server.play(self.video)
            else:
                server.process.send_signal(signal.SIGCONT)
            self.delays["online"].append(self.await_state(cameras, "online"))

    def trouble_subscriber(self, number: int, rng: random.Random) -> None:
        for how in self._faults("subscriber", rng):
            process = self.subscribers[number]
            process.send_signal(SIGNALS[how])
            time.sleep(rng.uniform(*FAULT))
            if how == "killed":
                process.wait()
                self.subscribers[number] = self._subscribe(number)
            else:
                process.send_signal(signal.SIGCONT)

    def sample(self) -> None:
        if set(self.states.values()) == {"online"}:
            used = psutil.Process(self.detector.pid)
            own = used.num_fds() - sum(process.poll() is None for process in self.subscribers)
            self.samples.append((used.memory_info().rss / 1e6, used.num_threads(), own))

    def await_state(self, cameras: list[str], state: str, most: float = 60) -> float:
        return wait_for(lambda: all(self.states[name] == state for name in cameras), most)

    def read(self, name: str) -> list[dict[str, Any]]:
        with (self.folder / name).open() as file:
            return [json.loads(line) for line in file if '"type": "event"' in line]

    def _faults(self, victim: str, rng: random.Random) -> Iterator[str]:
        while not self.ending.wait(rng.uniform(*CALM)):
            how = rng.choice(list(SIGNALS))
            self.faults[f"{victim}s {how}"] += 1
            yield how

    def _subscribe(self, number: int) -> subprocess.Popen[bytes]:
        heard = str(self.folder / f"heard{number}")
        process = subprocess.Popen([sys.executable, "-c", SUBSCRIBER, self.endpoint, heard])
        self._stack.callback(process.kill)
        return process

    def _watch(self, statuses: Subscriber) -> None:
        for status in statuses:
            if status["type"] == "status":
                self.states[status["camera"]] = status["state"]


def wait_for(condition: Callable[[], bool], most: float) -> float:
    began = time.monotonic()
    while not condition() and time.monotonic() - began < most:
        time.sleep(0.05)
    return time.monotonic() - began


def verdicts(soak: Soak) -> Iterator[tuple[bool, str]]:
    time.sleep(3)  # for a subscriber that has just been started
    soak.detector.terminate()
    took = wait_for(lambda: soak.detector.poll() is not None, 60)
    yield soak.detector.poll() == 0 and took < 3, f"exit {soak.detector.poll()} in {took:.1f} s"
    sent = soak.read("sent")
    names = [f"heard{n}" for n in range(SUBSCRIBERS)]
    wait_for(lambda: all(soak.read(name) == sent for name in names), 10)
    for heard in map(soak.read, names):
        yield bool(sent) and heard == sent, f"{len(heard)} of {len(sent)} events heard, in order"
    phases = {event["id"]: event["phase"] for event in sent}
    closed = sum(phase in ("ended", "withdrawn") for phase in phases.values())
    yield closed == len(phases), f"{closed} of {len(phases)} ids closed"
    for state, delays in soak.delays.items():
        yield max(delays) <= PROMISED, f"{state} after at most {max(delays):.1f} s"
    for (name, most), values in zip(
        MOST_GROWTH.items(), zip(*soak.samples, strict=True), strict=True
    ):
        quarter = len(values) // 4  # the first is left for warming up
        early, late = map(statistics.median_low, (values[quarter : 2 * quarter], values[-quarter:]))
        yield (
            late - early <= most,
            f"{name}: {early:.0f} in the second quarter, {late:.0f} in the last",
        )
    yield RtspServer.password not in (soak.folder / "log").read_text(), "no password in the log"


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(1), default=20, show_default=True)
@click.option("--cameras", type=click.IntRange(SERVERS), default=8, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(minutes: float, cameras: int, seed: int) -> None:
    with ExitStack() as stack:
        soak = Soak(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), cameras)
        soak.await_state(list(soak.states), "online", most=180)
        pool = stack.enter_context(ThreadPoolExecutor(SERVERS + SUBSCRIBERS))
        stack.callback(soak.ending.set)
        victims = [(soak.trouble_server, n) for n in range(SERVERS)]
        victims += [(soak.trouble_subscriber, n) for n in range(SUBSCRIBERS)]
        jobs = [pool.submit(*v, random.Random(f"{seed} {n}")) for n, v in enumerate(victims)]
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end and soak.detector.poll() is None:
            soak.sample()
            time.sleep(1)
        soak.ending.set()
        for job in jobs:
            job.result()
        click.echo(", ".join(f"{what}: {count}" for what, count in sorted(soak.faults.items())))
        results = list(verdicts(soak))
    for passed, what in results:
        click.echo(f"{'ok' if passed else 'FAILED':<7} {what}")
    sys.exit(not all(passed for passed, _ in results))


if __name__ == "__main__":
    main()

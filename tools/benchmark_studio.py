"""What the studio costs, and how soon what it is taught goes live.

    python tools/benchmark_studio.py [--seconds 30] [--takes 5] [--gestures DIR]

Run it on an idle machine. It needs psutil. The browser's own CPU is not counted.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import click
import numpy as np
import psutil

import streamdet
from streamdet.demo.scene import DEMO_GESTURES, DEMO_SEED, FPS, Scene, record
from streamdet.evaluation.protocol import try_model
from streamdet.progress import silent
from streamdet.studio.checking import as_stream, tally
from streamdet.studio.editor import Editor
from streamdet.studio.folder import Folder
from streamdet.studio.ring import Still
from streamdet.studio.takes import trim
from streamdet.training.labels import read_data

TAKE_SECONDS, IDLE_SECONDS, RATE = 3, 20, 15
STATE_INTERVAL = 0.4  # as the page asks

connect = cache(HTTPConnection)  # kept alive, as by a browser


@contextmanager
def started(*words: object) -> Iterator[tuple[psutil.Process, str]]:
    """The command, once it has printed its first line."""
    command = [sys.executable, "-m", "streamdet", *map(str, words), "--model", "gestures"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield psutil.Process(process.pid), process.stdout.readline().strip()
        finally:
            process.terminate()


def ask(url: str, method: str, order: str, **arguments: object) -> Any:
    page = urlsplit(url)
    connect(page.netloc).request(method, f"/api/{order}?{page.query}&{urlencode(arguments)}")
    with connect(page.netloc).getresponse() as response:
        body = response.read()
        return json.loads(response.headers.get("X-About") or body or "{}")


def share_of_a_core(process: psutil.Process, work: Callable[[], None]) -> float:
    spent, began = sum(process.cpu_times()[:2]), time.monotonic()
    work()
    return (sum(process.cpu_times()[:2]) - spent) / (time.monotonic() - began)


def watch(url: str, seconds: float) -> None:
    after, asked_at, end = -1.0, 0.0, time.monotonic() + seconds
    while time.monotonic() < end:
        after = ask(url, "GET", "live", camera="room", after=after).get("time", after)
        if time.monotonic() - asked_at > STATE_INTERVAL:
            asked_at = time.monotonic()
            ask(url, "GET", "state")


def rendered(motions: list[str], seed: int, seconds: float) -> list[Still]:
    frames: Iterable[np.ndarray] = Scene(motions, seed, pause=0.5).frames()
    chosen = zip(range(round(seconds * FPS)), frames, strict=False)
    return [Still.of(image, n / FPS) for n, image in chosen if n % (FPS // RATE) == 0]


def time_training(url: str, folder: Path, takes: int) -> None:
    editor = Editor(Folder(folder))
    for seed, action in enumerate(DEMO_GESTURES * takes, 100):
        editor.add_take(action, rendered([action], seed, TAKE_SECONDS))
    for seed in range(2):
        editor.add_take("none", rendered(["fidget"] * 4, seed, IDLE_SECONDS / 2))
    print(f"Three actions of {takes} takes of {TAKE_SECONDS} s, and {IDLE_SECONDS} s of none")
    began = time.monotonic()
    ask(url, "POST", "train", camera="room")
    for key, words in (("actions", "the model is live"), ("results", "it is cross-validated")):
        while key not in (job := ask(url, "GET", "state")["jobs"]["train"]):
            if job["state"] != "running":
                raise click.ClickException(job["error"])
            time.sleep(STATE_INTERVAL)
        print(f"  {words:<32}{time.monotonic() - began:6.1f} s after pressing Train")


def across_people(gestures: Path, scratch: Path) -> None:
    """One person's clips are kept as takes, and the other's are played to the detector."""
    videos = read_data([gestures])
    for teacher in sorted({video.group for video in videos}):
        editor = Editor(Folder(scratch / teacher))
        for video in (video for video in videos if video.group == teacher):
            stills = [Still.of(f.image, f.time) for f in streamdet.open_source(video.path)]
            editor.add_take(video.labels[0].action, trim(stills).stills)
        others = [as_stream(video) for video in videos if video.group != teacher]
        outcomes: Any = try_model(streamdet.train(scratch / teacher), others, silent)
        found = sum(counts[action] for action, counts in tally(outcomes).taken_for.items())
        print(f"Taught by {teacher}: {found} of the other's {len(others)} gestures are detected")


@click.command(help=__doc__)
@click.option("--seconds", default=30.0, help="Of each measurement of CPU.")
@click.option("--takes", default=5, help="Of each action.")
@click.option("--gestures", type=Path, metavar="DIR", help="Only try this set across its people.")
def main(seconds: float, takes: int, gestures: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        video, folder = Path(name, "room.avi"), Path(name, "mine")
        if gestures:
            across_people(gestures, folder)
            return
        record(video, DEMO_GESTURES, DEMO_SEED)
        with started("run", video, "--realtime", "--loop", "--no-publish") as (process, _):
            time.sleep(1)
            costs = {"streamdet run": share_of_a_core(process, lambda: time.sleep(seconds))}
        with started("studio", video, "--folder", folder, "--no-browser") as (process, url):
            costs["studio, no page open"] = share_of_a_core(process, lambda: time.sleep(seconds))
            costs["studio, watched"] = share_of_a_core(process, lambda: watch(url, seconds))
            print(f"The rendered scene, 640x480, analysed {RATE} times a second")
            for what, share in costs.items():
                print(f"  {what:<32}{share:6.1%} of one core")
            time_training(url, folder, takes)


if __name__ == "__main__":
    main()

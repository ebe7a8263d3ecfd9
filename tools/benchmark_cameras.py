"""Time `streamdet run` on many RTSP cameras that all show VIDEO, and the commands' start.

Needs the test extra, and mediamtx and ffmpeg on PATH. Run it on a quiet machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import psutil
import zmq
from rig import RtspServer, encode, free_port

STREAMDET = [sys.executable, "-m", "streamdet"]
# Cameras share a few feeds, as a further reader costs the server far less than a further ffmpeg.
# Those of one feed get their frames at the same moment, which is hard on latency.
FEEDS = 4
SETTLING = 4.0  # seconds, once all cameras are online
REPEATS = 5


def seconds_to(words: str, *arguments: str, **environment: str) -> float:
    """From starting a command until it prints these words."""
    began = time.perf_counter()
    with subprocess.Popen(
        [*STREAMDET, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    ) as process:
        found = any(words in line for line in process.stdout or ())
        took = time.perf_counter() - began
        process.kill()
    if not found:
        raise click.ClickException(f"streamdet {' '.join(arguments)} failed")
    return took


def time_starts(video: Path, folder: Path) -> None:
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    first = '"prediction"', "run", str(video), "--publish", endpoint, "--jsonl", "-"
    cold = seconds_to(*first, NUMBA_CACHE_DIR=str(folder / "empty"))
    click.echo(f"{'first prediction, nothing compiled':<36} {cold:5.2f} s")
    for name, command in {
        "first prediction": first,
        "--help": ("Usage", "--help"),
        "listen": ("listening", "listen", endpoint),
    }.items():
        took = statistics.median(seconds_to(*command) for _ in range(REPEATS))
        click.echo(f"{name:<36} {took:5.2f} s, the median of {REPEATS}")


def cpu_seconds(*pids: int) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def time_cameras(server: RtspServer, count: int, seconds: float, options: list[str]) -> float:
    """Print the figures for so many cameras, and return the memory used."""
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    sources = [f"cam{n}={server.url_of(f'feed{n % FEEDS}')}" for n in range(count)]
    command = [*STREAMDET, "run", *sources, "--publish", endpoint, *options]
    rig = [os.getpid(), *(p.pid for p in (server.process, *server.players.values()) if p)]
    detector = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.setsockopt(zmq.RCVTIMEO, 120_000)
            socket.subscribe("prediction/")
            socket.connect(endpoint)
            online: set[bytes] = set()
            while len(online) < count:
                online.add(socket.recv_multipart()[0])
            receive(socket, SETTLING)
            before = cpu_seconds(detector.pid), cpu_seconds(*rig)
            arrivals = receive(socket, seconds)
        cpu, load = cpu_seconds(detector.pid) - before[0], cpu_seconds(*rig) - before[1]
        memory = psutil.Process(detector.pid).memory_info().rss / 1e6
    finally:
        detector.terminate()
        detector.wait()
    messages = [(json.loads(body), at) for body, at in arrivals]
    frames = Counter(message["camera"] for message, _ in messages)
    rates = " ".join(f"{frames[f'cam{n}'] / seconds:.1f}" for n in range(count))
    delays = statistics.quantiles([1000 * (at - m["captured_at"]) for m, at in messages], n=100)
    busy = sum(bool(message["regions"]) for message, _ in messages) / len(messages)
    click.echo(
        f"{count} cameras, with motion in {busy:.0%} of frames\n"
        f"  analysed a second  {rates}\n"
        f"  CPU                {cpu / seconds:.2f} cores, {1000 * cpu / len(messages):.2f} ms an "
        f"analysed frame; the test's own rig took {load / seconds:.2f} cores\n"
        f"  read to subscriber {delays[49]:.1f} ms, 99th percentile {delays[98]:.1f} ms\n"
        f"  memory             {memory:.0f} MB"
    )
    return memory


def receive(socket: zmq.Socket[bytes], seconds: float) -> list[tuple[bytes, float]]:
    """Each body with its time of arrival. Parsing is left for later, to spare the cores."""
    arrivals, end = [], time.time() + seconds
    while time.time() < end:
        socket.recv()
        arrivals.append((socket.recv(), time.time()))
    return arrivals


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--cameras", "counts", type=click.IntRange(1), multiple=True, default=[1, 16])
@click.option("--size", default="720x480", show_default=True)
@click.option("--fps", default=30, show_default=True)
@click.option("--seconds", default=20.0, show_default=True, help="Measured, for each count.")
@click.option("--model", default="interactions", show_default=True)
@click.option("--starts/--no-starts", default=True, help="Time the commands' start too.")
def main(
    video: Path, counts: list[int], size: str, fps: int, seconds: float, model: str, starts: bool
) -> None:
    with tempfile.TemporaryDirectory() as folder, RtspServer() as server:
        if starts:
            time_starts(video, Path(folder))
        encoded = encode(video, Path(folder, "camera.mp4"), size, fps)
        memory = {}
        for count in sorted(set(counts)):
            for feed in range(len(server.players), min(count, FEEDS)):
                server.play(encoded, f"feed{feed}")
            memory[count] = time_cameras(server, count, seconds, ["--model", model])
    if (fewest := min(memory)) < (most := max(memory)):
        each = (memory[most] - memory[fewest]) / (most - fewest)
        click.echo(f"memory for each further camera: {each:.1f} MB")


if __name__ == "__main__":
    main()

"""How fast `propose` is, and how its time and memory grow with a video's length.

    python tools/benchmark_proposals.py VIDEO [--minutes 6 --minutes 60]

VIDEO is looped to each length by ffmpeg. Run it on an idle machine with Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2

import streamdet
from streamdet.detector import warm_up


def as_command(video: Path) -> tuple[float, float]:
    """Seconds on the clock, start-up included, and peak memory in MB."""
    command = [sys.executable, "-m", "streamdet", "propose", str(video), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("propose failed")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def through_api(video: Path) -> float:
    began = time.perf_counter()
    streamdet.propose(video)
    return time.perf_counter() - began


def live(video: Path) -> list[float]:
    """Milliseconds of CPU for each analysed frame, without proposals and with them."""
    cv2.setNumThreads(1)
    warm_up(model := streamdet.load_model("interactions"))
    detectors = [streamdet.Detector(model, proposals=on) for on in (False, True)]
    spent, count = [0.0, 0.0], 0
    for frame in streamdet.open_source(video):
        count += 1
        for i in (count % 2, 1 - count % 2):  # the second finds the frame in the CPU's cache
            began = time.thread_time()
            detectors[i].update(frame.image, frame.time)
            spent[i] += time.thread_time() - began
    return [1000 * seconds / count for seconds in spent]


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--minutes", type=float, multiple=True, default=(6, 60))
def main(video: Path, minutes: tuple[float, ...]) -> None:
    as_command(video)  # compiles the kernels
    with tempfile.TemporaryDirectory() as folder:
        loops = {60 * length: Path(folder) / f"{length}.mp4" for length in minutes}
        # Commands come first, since a child's peak memory counts what its parent held.
        for seconds, looped in loops.items():
            reading = ["ffmpeg", "-nostdin", "-v", "error", "-stream_loop", "-1", "-i", str(video)]
            subprocess.run([*reading, "-t", str(seconds), "-c", "copy", str(looped)], check=True)
            took, memory = as_command(looped)
            print(f"{seconds:g} s: {took:.1f} s, {seconds / took:.1f}x real time, {memory:.0f} MB")
        seconds = min(loops)
        print(f"{seconds:g} s in Python: {seconds / through_api(loops[seconds]):.1f}x real time")
    print("Detector: {:.2f} ms a frame, and {:.2f} with proposals".format(*live(video)))


if __name__ == "__main__":
    main()

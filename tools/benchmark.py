"""What streamdet costs on a video: CPU for each stage, through the Python API, and as a command.

    python tools/benchmark.py VIDEO [--model M] [--mediapipe PYTHON]

Run it on an idle machine. A share of a core is CPU seconds for each second of video.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

import click
import cv2
import numba

import streamdet
from streamdet.capture.decoder import Decoder
from streamdet.capture.source import parse_source
from streamdet.detector import warm_up
from streamdet.events import EventTracker
from streamdet.features import observer
from streamdet.features.motion import MotionFinder
from streamdet.features.regions import RegionTracker
from streamdet.poselets.bank import Scorer
from streamdet.predictions import Predictor

ANALYSIS, RIVAL = "analysis in all", "MediaPipe Pose"
STAGES = {
    "grey and small": (observer, "Pyramid"),
    "motion": (MotionFinder, "update"),
    "regions": (RegionTracker, "update"),
    "cells": (observer, "describe"),
    "poselets": (Scorer, "update"),
    "keyframes": (Predictor, "update"),
    "events": (EventTracker, "update"),
    ANALYSIS: (streamdet.Detector, "update"),
}


def by_stage(video: Path, model: streamdet.Model) -> tuple[dict[str, float], list[float], float]:
    """CPU seconds for each analysed frame, those frames' times, and the video's length."""
    spent = dict.fromkeys(STAGES, 0.0)

    def timed(name: str, work: Callable[..., object]) -> Callable[..., object]:
        def timing(*arguments: object) -> object:
            began = time.process_time()
            outcome = work(*arguments)
            spent[name] += time.process_time() - began
            return outcome

        return timing

    detector, moments, began = streamdet.Detector(model), [], time.process_time()
    with ExitStack() as stack, Decoder(parse_source(video)) as decoder:
        for name, (home, attribute) in STAGES.items():
            stack.enter_context(
                patch.object(home, attribute, timed(name, getattr(home, attribute)))
            )
        for image, moment in decoder.frames():
            moments.append(moment)
            detector.update(image, moment)
    spent["decoding"] = time.process_time() - began - spent[ANALYSIS]
    return {name: each / len(moments) for name, each in spent.items()}, moments, decoder.duration


def by_mediapipe(video: Path, moments: list[float], python: str) -> float:
    command = [python, str(Path(__file__).with_name("time_mediapipe.py")), str(video)]
    times = json.dumps(moments).encode()
    return float(subprocess.run(command, input=times, capture_output=True, check=True).stdout)


def compare(video: Path, model: streamdet.Model, mediapipe: str | None, rounds: int) -> float:
    """Print medians, and return the video's length. The two take turns, as machines drift."""
    costs = []
    for _ in range(rounds):
        spent, moments, duration = by_stage(video, model)
        if mediapipe:
            spent[RIVAL] = by_mediapipe(video, moments, mediapipe)
        costs.append(spent)
    print(f"{video.name}: {duration:.1f} s, {len(moments) / duration:.1f} frames analysed a second")
    for name in spent:
        print(f"  {name:<32}{1000 * median(c[name] for c in costs):6.2f} ms of CPU a frame")
    if mediapipe:
        ratios = sorted(c[RIVAL] / c[ANALYSIS] for c in costs)
        print(f"  {'its ratio':<32}{median(ratios):6.1f} ({ratios[0]:.1f} to {ratios[-1]:.1f})")
    return duration


def through_api(video: Path, model: streamdet.Model) -> float:
    began = time.process_time()
    detector = streamdet.Detector(model)
    for frame in streamdet.open_source(video):
        detector.update(frame.image, frame.time)
    return time.process_time() - began


def as_command(video: Path, model: str, *options: str) -> float:
    """CPU seconds of the whole process, start-up and publishing included."""
    command = [sys.executable, "-m", "streamdet", "run", str(video), "--model", model, *options]
    before = os.times()
    done = subprocess.run(
        [*command, "--publish", "tcp://127.0.0.1:*", "--jsonl", "-"],
        capture_output=True,
        check=True,
    )
    after = os.times()
    if dropped := json.loads(done.stdout.splitlines()[-1])["dropped"]:
        print(f"  {dropped} frames were dropped")
    return sum(after[2:4]) - sum(before[2:4])


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", "name", default="interactions")
@click.option("--mediapipe", metavar="PYTHON", help="A Python that has MediaPipe, to compare with.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(video: Path, name: str, mediapipe: str | None, rounds: int) -> None:
    if numba.config.DISABLE_JIT:
        raise click.ClickException("unset NUMBA_DISABLE_JIT: this measures the compiled kernels")
    model = streamdet.load_model(name)
    warm_up(model)
    costs = {"Python API": through_api(video, model)}
    cv2.setNumThreads(1)  # as the command does
    duration = compare(video, model, mediapipe, rounds)
    if os.name == "posix":  # Windows does not report a child's CPU
        costs["streamdet run"] = as_command(video, name)
        costs["streamdet run --realtime"] = as_command(video, name, "--realtime")
    for interface, seconds in costs.items():
        print(f"  {interface:<32}{seconds / duration:6.1%} of one core")


if __name__ == "__main__":
    main()

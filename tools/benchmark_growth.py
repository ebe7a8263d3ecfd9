"""How the cost of each command, and of the dynamic program, grows with ten times the work.

    python tools/benchmark_growth.py

Run it on an idle machine. The footage is rendered, and every command starts with no cached features
of it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamdet.demo.scene import record
from streamdet.keyframes.chains import Chains
from streamdet.keyframes.dp import IncrementalDP
from streamdet.keyframes.learning import RANK

MOTIONS = "wave", "arms_sideways", "arms_forward"
TAKES = 2  # of each, at the usual size
USUAL_CHAINS = {"tau": 1, "keyframes": 4, "actions": 6, "poselets": 120}
API = """import sys, streamdet
detector = streamdet.Detector(streamdet.load_model("gestures"))
for frame in streamdet.open_source(sys.argv[1]): detector.update(frame.image, frame.time)"""


def commands(folder: Path, times: int) -> Iterator[tuple[str, list[str | Path]]]:
    clips, video = folder / f"clips-{times}", folder / f"video-{times}.avi"
    for motion in MOTIONS:
        (clips / motion).mkdir(parents=True)
        for take in range(times * TAKES):
            record(clips / motion / f"{take}.avi", [motion], 1000 + take, pause=0.3)
    record(video, times * MOTIONS, seed=999)
    run, model = ["-m", "streamdet"], ["--model", "gestures"]
    yield "train", [*run, "train", clips, "-o", folder / "model.npz"]
    yield "classify", [*run, "classify", *clips.glob("*/*"), *model]
    yield "evaluate --model", [*run, "evaluate", clips, *model]
    yield "explain", [*run, "explain", video, *model, "-o", folder / "why"]
    yield "propose", [*run, "propose", video, *model]
    yield "run", [*run, "run", video, *model, "--no-publish"]
    yield "Python API", ["-c", API, video]


def seconds_of(arguments: list[str | Path], cache: Path) -> float:
    shutil.rmtree(cache, ignore_errors=True)
    began = time.perf_counter()
    environment = os.environ | {"STREAMDET_CACHE": str(cache)}
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def dp_seconds_a_frame(tau: int, keyframes: int, actions: int, poselets: int) -> float:
    def noise(*shape: int) -> np.ndarray:
        return np.random.default_rng(0).standard_normal(shape, np.float32)

    weights = noise(actions, keyframes, 2 * poselets), noise(actions, keyframes - 1, RANK, RANK)
    rest = noise(actions, keyframes), noise(2 * poselets, RANK), np.full(actions, float(tau))
    program, frames = IncrementalDP(Chains(*weights, *rest)), noise(3000, 2 * poselets)
    program.update(frames[0], -1.0)
    began = time.process_time()
    for number, descriptor in enumerate(frames):
        program.update(descriptor, number / 15)
    return (time.process_time() - began) / len(frames)


def main() -> None:
    print(f"{'':<28}{'usual':>8}{'10 times':>10}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for (command, usual), (_, large) in zip(
            commands(folder, 1), commands(folder, 10), strict=True
        ):
            _, small, big = (seconds_of(one, folder / "cache") for one in (usual, usual, large))
            print(f"{command:<28}{small:8.1f}{big:10.1f} s", flush=True)
    for key, size in USUAL_CHAINS.items():
        small, big = (1e6 * dp_seconds_a_frame(**USUAL_CHAINS | {key: n * size}) for n in (1, 10))
        print(f"{f'DP, {key} from {size}':<28}{small:8.0f}{big:10.0f} µs a frame")


if __name__ == "__main__":
    main()

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from jsonschema import Draft202012Validator
from rig import free_port as free_port

from streamdet.features.cells import PATCH_CELLS, Cells
from streamdet.features.histograms import CHANNELS, MIRRORED_CHANNEL
from streamdet.features.observer import Observer
from streamdet.features.zones import Zones

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("STREAMDET_DATA", ROOT.parent / "shared" / "data"))
STREAMDET = [sys.executable, "-m", "streamdet"]
SCHEMA = Draft202012Validator(json.loads((ROOT / "streamdet/outputs/schema.json").read_text()))
LIVES = (["early", "confirmed", "ended"], ["confirmed", "ended"], ["early", "withdrawn"])


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def cli(*words, **options):
    command = [*STREAMDET, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def cli_json(*words):
    done = cli(*words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_refused(done, cause):
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert cause in done.stderr


def ffmpeg(*words):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", *map(str, words)], check=True)


def write_video(path, images, fps=30):
    size = images[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
    for image in images:
        writer.write(image)
    writer.release()
    return path


def moving_blocks(moment, *starts, size=(480, 360), speed=60):
    """Textured blocks, 40 by 90 pixels, sliding right over a plain ground."""
    image = np.full((size[1], size[0], 3), 128, np.uint8)
    texture = np.random.default_rng(0).integers(0, 256, (15, 8, 1), np.uint8)
    for x, y in starts:
        left = round(x + speed * moment)
        image[y : y + 90, left : left + 40] = cv2.resize(texture, (40, 90))[..., None]
    return image


def observe(picture_at, seconds, fps=15, **zones):
    observer = Observer(Zones(**zones))
    return [observer.update(picture_at(t), t) for t in np.arange(0, seconds, 1 / fps)]


def random_region(rng, sides=(PATCH_CELLS, PATCH_CELLS + 5)):
    """Three grids of random cells, and the same packed."""
    grids = [rng.integers(0, 256, (*rng.integers(*sides, 2), CHANNELS), np.uint8) for _ in range(3)]
    levels = [(*grid.shape[:2], *rng.uniform(-20, 200, 2), rng.uniform(4, 30)) for grid in grids]
    values = np.concatenate([grid.reshape(-1, CHANNELS) for grid in grids])
    return grids, Cells(values, np.array(levels, np.float32))


def mirror(grid):
    return grid[:, ::-1, MIRRORED_CHANNEL]


def assert_follows_the_contract(messages):
    """What docs/messages.md promises of a whole run."""
    counts, times, lives = defaultdict(int), defaultdict(float), defaultdict(list)
    for message in messages:
        assert message["run"] == messages[0]["run"]
        topic = message["type"], message["camera"], message.get("action")
        counts[topic] += 1
        assert message["seq"] == counts[topic]
        if message["type"] != "prediction" or message["seq"] % 20 == 0:  # checking is slow
            SCHEMA.validate(message)
        if message["type"] != "status":
            assert message["time"] >= times[message["camera"]]
            times[message["camera"]] = message["time"]
        if message["type"] == "event":
            assert 0 <= message["start"] <= message["end"] <= message["time"]
            assert 1 <= message["keyframes_seen"] <= message["keyframes_total"]
            lives[message["id"]].append(message)
    for life in lives.values():
        assert [event["phase"] for event in life] in LIVES
        assert len({(event["action"], event["camera"]) for event in life}) == 1
    assert messages[-1]["state"] == "stopped"

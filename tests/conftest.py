import os
import subprocess

import pytest
from rig import RtspServer
from support import DATA, free_port, missing, program

from streamdet.demo.scene import DEMO_GESTURES, record
from streamdet.training.trainer import train


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["STREAMDET_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    if not (DATA / "ut-set1").is_dir():
        missing("the research footage is not in STREAMDET_DATA")
    return DATA


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder of rendered clips, five for each action."""
    folder = tmp_path_factory.mktemp("clips")
    for number, (name, motion) in enumerate(
        [("wave", "wave"), ("raise", "arms_sideways"), ("none", "fidget")]
    ):
        (folder / name).mkdir()
        for take in range(5):
            record(folder / name / f"{take}.avi", [motion], 100 + 10 * number + take, pause=0.3)
    return folder


@pytest.fixture(scope="session")
def model(clips):
    return train(clips)


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A rendered video that no model has seen, and its (action, start, end)."""
    path = tmp_path_factory.mktemp("scene") / "room.avi"
    spans = record(path, DEMO_GESTURES, seed=201)
    return path, [(name, *span) for name, span in zip(DEMO_GESTURES, spans, strict=True)]


@pytest.fixture(scope="session")
def waving(tmp_path_factory):
    """A short video that is mostly one wave."""
    path = tmp_path_factory.mktemp("waving") / "waving.avi"
    record(path, ["wave"], seed=201, pause=0.8)
    return path


@pytest.fixture
def spawn():
    """Start processes that are killed when the test ends."""
    processes = []

    def start(*command, **options):
        options = {"stdin": subprocess.DEVNULL, "text": True} | options
        processes.append(subprocess.Popen([str(word) for word in command], **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def rtsp():
    program("mediamtx"), program("ffmpeg")
    with RtspServer() as server:
        yield server


@pytest.fixture
def endpoint():
    return f"tcp://127.0.0.1:{free_port()}"

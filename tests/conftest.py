import os
import subprocess
import time

import pytest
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


class RtspServer:
    """mediamtx on loopback, where reading takes a password."""

    password = "s3cret-word"

    def __init__(self, spawn, folder):
        self._spawn, self._folder, self._port = spawn, folder, free_port()
        self.url = f"rtsp://viewer:{self.password}@127.0.0.1:{self._port}/cam"
        off = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        (folder / "mediamtx.yml").write_text(
            f"rtspAddress: 127.0.0.1:{self._port}\nrtspTransports: [tcp]\n"
            + "".join(f"{service}: false\n" for service in off)
            + "authInternalUsers:\n- {user: any, permissions: [{action: publish}]}\n"
            + f"- {{user: viewer, pass: {self.password}, permissions: [{{action: read}}]}}\n"
            + "paths:\n  all_others:\n"
        )

    def play(self, video):
        """Start the server, and loop an H.264 file into it at the file's own speed."""
        log = self._folder / "mediamtx.log"
        with log.open("w") as file:
            command = [program("mediamtx"), "mediamtx.yml"]
            self.process = self._spawn(*command, cwd=self._folder, stdout=file)
        self._wait_for("listener opened", log)
        options = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"]
        address = f"rtsp://127.0.0.1:{self._port}/cam"
        reading = ["-v", "quiet", "-re", "-stream_loop", "-1", "-i"]
        self._spawn(program("ffmpeg"), *reading, video, *options, address)
        self._wait_for("is publishing", log)

    @staticmethod
    def _wait_for(words, log):
        deadline = time.monotonic() + 20
        while words not in log.read_text():
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)


@pytest.fixture
def rtsp(spawn, tmp_path):
    program("mediamtx")
    return RtspServer(spawn, tmp_path)

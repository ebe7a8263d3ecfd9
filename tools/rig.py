"""RTSP cameras on loopback, for the tests and tools. Needs mediamtx and ffmpeg on PATH."""

import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def encode(video: Path, target: Path, size: str, fps: int, codec: str = "libx264") -> Path:
    """As a camera would: a key frame each second, and no B-frames. `size` is like 320x240."""
    special = {
        "libx264": "-preset veryfast -pix_fmt yuv420p",
        "libx265": "-preset ultrafast -pix_fmt yuv420p -x265-params log-level=none",
        "mjpeg": "-q:v 4 -pix_fmt yuvj420p -huffman default -force_duplicated_matrix 1",  # for RTP
    }
    options = f"-an -s {size} -r {fps} -c:v {codec} -g {fps} -bf 0 {special[codec]}".split()
    reading = ["-nostdin", "-v", "error", "-i", str(video)]
    subprocess.run(["ffmpeg", *reading, *options, str(target)], check=True)
    return target


class RtspServer:
    """mediamtx, where reading takes a password. It is down until something is played."""

    password = "s3cret-word"

    def __init__(self, login: str = "basic") -> None:
        self._temporary, self.port = tempfile.TemporaryDirectory(), free_port()
        self._log = Path(self._temporary.name, "mediamtx.log")
        self.url = self.url_of("cam")
        self.process: subprocess.Popen[bytes] | None = None
        self.players: dict[str, subprocess.Popen[bytes]] = {}
        off = ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        self._log.with_suffix(".yml").write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
            + f"rtspAuthMethods: [{login}]\n"
            + "".join(f"{service}: false\n" for service in off)
            + "authInternalUsers:\n- {user: any, permissions: [{action: publish}]}\n"
            + f"- {{user: viewer, pass: {self.password}, permissions: [{{action: read}}]}}\n"
            + "paths:\n  all_others:\n"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._temporary.cleanup()

    def url_of(self, path: str) -> str:
        return f"rtsp://viewer:{self.password}@127.0.0.1:{self.port}/{path}"

    def play(self, video: Path, path: str = "cam", *options: str) -> None:
        """Loop a file at its own speed, without encoding it again, in place of the path's last."""
        if self.process is None or self.process.poll() is not None:
            with self._log.open("w") as log:
                self.process = subprocess.Popen(["mediamtx"], cwd=self._log.parent, stdout=log)
            self._wait_for("listener opened", 0)
        if path in self.players:
            _end(self.players.pop(path))
        published = f"is publishing to path '{path}'"
        before = self._log.read_text().count(published)
        reading = ["-nostdin", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", str(video)]
        writing = ["-c", "copy", *options, "-f", "rtsp", "-rtsp_transport", "tcp"]
        address = f"rtsp://127.0.0.1:{self.port}/{path}"
        self.players[path] = subprocess.Popen(["ffmpeg", *reading, *writing, address])
        self._wait_for(published, before)

    def kill(self) -> None:
        for process in filter(None, [self.process, *self.players.values()]):
            _end(process)

    def _wait_for(self, words: str, before: int) -> None:
        deadline = time.monotonic() + 30
        while self._log.read_text().count(words) <= before:
            if time.monotonic() > deadline:
                raise TimeoutError(self._log.read_text())
            time.sleep(0.02)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()

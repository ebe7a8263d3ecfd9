"""Bad input gets one line that names the cause."""

import os
import socket
import sys

import cv2
import numpy as np
import pytest
from support import ROOT, assert_refused, cli, free_port, missing


@pytest.fixture
def folder(clips, tmp_path):
    video = (clips / "wave/0.avi").read_bytes()
    files = {
        "good.avi": video,
        "cut.avi": video[: len(video) // 2],
        "empty.mp4": b"",
        "noise.mp4": np.random.default_rng(0).bytes(5000),
        "notes.txt": b"Some notes about the footage.\n" * 500,
        "photo.png": cv2.imencode(".png", np.zeros((48, 64, 3), np.uint8))[1].tobytes(),
        "cut.npz": (ROOT / "models/gestures.npz").read_bytes()[:20000],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run gone.mp4 --no-publish", "gone.mp4 does not exist"),
        ("run empty.mp4 --no-publish", "empty.mp4 is empty"),
        ("run cut.avi --no-publish", "cut.avi is truncated"),
        ("run noise.mp4 --no-publish", "noise.mp4 is not a video"),
        ("run notes.txt --no-publish", "notes.txt is not a video"),
        ("run photo.png --no-publish", "photo.png is not a video"),
        ("run . --no-publish", "is a folder"),
        ("run 63 --no-publish", "camera permission"),
        ("demo --webcam 63", "camera permission"),
        ("run good.avi --model cut.npz", "cut.npz is damaged"),
        ("run good.avi --model notes.txt", "not a streamdet model"),
        ("run good.avi --model gesture", "there is no model"),
        ("run good.avi --publish 5555", "cannot publish on 5555"),
        ("run good.avi --no-publish --jsonl good.avi", "name a new file"),
        ("run good.avi --no-publish --jsonl gone/log", "gone"),
        ("run good.avi --no-publish --watch 1,2,3", "not pairs of numbers"),
        ("run good.avi --no-publish --ignore 0,0,0.5,0.5", "not as shares"),
        ("run good.avi --no-publish --watch hall=0,0,9,9", "the cameras are good"),
        ("run good.avi --no-publish --sensitivity 5", "--sensitivity"),
        ("explain cut.avi --model gestures -o why", "cut.avi is truncated"),
        ("explain good.avi --model gestures -o notes.txt", "notes.txt is a file"),
        ("run", "Missing argument"),
        ("run good.avi --config notes.txt", "SOURCE... or --config"),
        ("run --config notes.txt", "write TOML"),
        ("run good.avi --no-publish --snapshots notes.txt", "cannot save snapshots"),
        ("run good.avi --no-publish --metrics port", "cannot serve metrics"),
        ("keys . ../up", "cannot name a client"),
        ("listen --keys gone", "made by streamdet keys"),
        ("listen 5555", "not a ZeroMQ endpoint"),
        ("classify cut.avi --model gestures", "cut.avi is truncated"),
        ("classify good.avi --model gestures --observe 50", "--observe"),
        ("classify good.avi --model gestures --observe nan", "--observe"),
        ("train gone -o model", "gone does not exist"),
        ("train . -o model", "no sub-folder with videos"),
        ("train . -o good.avi", "no place for a model"),
        ("train . -o gone/model", "cannot write in gone"),
        ("evaluate good.avi", "not UTF-8 text"),
    ],
)
def test_is_refused_in_one_line(folder, command, cause):
    assert_refused(cli(*command.split(), cwd=folder), cause)


def test_a_port_in_use(folder):
    with socket.create_server(("127.0.0.1", 0)) as other:
        endpoint = f"tcp://127.0.0.1:{other.getsockname()[1]}"
        assert_refused(cli("run", folder / "good.avi", "--publish", endpoint), "in use")


@pytest.mark.parametrize("command", ["classify --model gestures", "listen -x"])
def test_an_unreachable_url_keeps_its_password(command):
    done = cli(*command.split(), f"rtsp://user:hunter2@127.0.0.1:{free_port()}/cam")
    assert_refused(done, "streamdet: ")
    assert "hunter2" not in done.stdout + done.stderr


def test_show_without_a_display(folder):
    if sys.platform != "linux":
        missing("only on Linux can the display be taken away")
    env = {k: v for k, v in os.environ.items() if not k.endswith("DISPLAY")}
    assert_refused(cli("run", folder / "good.avi", "--show", env=env), "no display")

"""`streamdet run` as other processes see it."""

import json
import os
import signal
import sys
from subprocess import PIPE

import psutil
import pytest
from support import (
    STREAMDET,
    assert_follows_the_contract,
    cli,
    cli_json,
    ffmpeg,
    missing,
    program,
    wait_until,
)

from streamdet import Subscriber, load_model
from streamdet.training.labels import read_data

PLAIN_SUBSCRIBER = """
import sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.subscribe(b"")
socket.connect(sys.argv[1])
print("ready", flush=True)
while socket.poll(120_000):
    topic, body = socket.recv_multipart()
    print(topic.decode(), body.decode(), flush=True)
    if b'"stopped"' in body:
        break
"""


@pytest.fixture
def received(spawn, endpoint):
    """The messages that a plain SUB socket in another process gets, until the camera stops."""
    subscriber = spawn(sys.executable, "-c", PLAIN_SUBSCRIBER, endpoint, stdout=PIPE)
    subscriber.stdout.readline()

    def messages():
        for line in subscriber.stdout:
            topic, body = line.split(" ", 1)
            message = json.loads(body)
            parts = [message[key] for key in ("type", "camera", "action") if key in message]
            assert topic == "/".join(parts) + "/"
            yield message

    return messages()


def foretold(messages, labels, offset=0.0):
    """The labels whose action was `early` while under way, and then `confirmed`."""
    confirmed = {m["id"] for m in messages if m.get("phase") == "confirmed"}
    early = [m for m in messages if m.get("phase") == "early" and m["id"] in confirmed]
    return [
        label
        for label in labels
        for m in early
        if m["action"] == label.action and label.start < m["time"] + offset < label.end
    ]


@pytest.fixture
def composite(data):
    """The shipped model has seen these clips: this tests the path, not the accuracy."""
    return next(v for v in read_data([data / "ut-streams/labels.csv"]) if v.group == "seq4")


def test_a_file_gives_early_then_confirmed(composite, endpoint, received, tmp_path):
    done = cli("run", composite.path, "--publish", endpoint, "--jsonl", tmp_path / "log")
    assert done.returncode == 0, done.stderr
    messages = list(received)
    assert_follows_the_contract(messages)
    assert len(foretold(messages, composite.labels)) >= 4
    assert messages == [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert messages[-1]["dropped"] == 0


def test_rtsp_gives_early_then_confirmed(composite, endpoint, received, rtsp, spawn, tmp_path):
    # A still lead-in, since the detector joins the stream at a moment that we cannot choose.
    lead, video = 8, tmp_path / "camera.mp4"
    padding = f"tpad=start_duration={lead}:start_mode=clone"
    ffmpeg("-i", composite.path, "-vf", padding, "-g", 15, "-crf", 16, "-preset", "veryfast", video)
    cli_json("run", composite.path, "--no-publish", "--jsonl", "-")  # compiles the kernels
    rtsp.play(video)
    detector = spawn(*STREAMDET, "run", rtsp.url, "--publish", endpoint, stdout=PIPE, stderr=PIPE)
    messages, first_motion = [], None
    for message in received:
        messages.append(message)
        if message["type"] == "prediction":
            if first_motion is None and message["regions"]:
                first_motion = message["time"]
            elif first_motion is not None and message["time"] > first_motion + 18:
                break
    detector.terminate()
    messages += received
    assert detector.wait(10) == 0
    assert_follows_the_contract(messages)
    assert len(foretold(messages, composite.labels, offset=-first_motion)) >= 2
    assert rtsp.password not in json.dumps(messages) + "".join(detector.communicate())


def test_cameras_run_side_by_side_under_their_names(scene):
    video, truth = scene
    sources = video, f"Tür 50%={video}"
    messages = cli_json("run", *sources, "--model", "gestures", "--no-publish", "--jsonl", "-")
    assert_follows_the_contract(messages)
    for camera in ("room", "Tür 50%"):
        ended = [m for m in messages if m["camera"] == camera and m.get("phase") == "ended"]
        assert [m["action"] for m in ended] == [action for action, _, _ in truth]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_closes_the_open_event(scene, endpoint, received, spawn, number):
    if os.name != "posix":
        missing("needs POSIX signals")
    options = "--model", "gestures", "--realtime", "--loop", "--publish", endpoint
    detector = spawn(*STREAMDET, "run", scene[0], *options)
    messages = []
    for message in received:
        messages.append(message)
        if message["type"] == "event":
            break
    detector.send_signal(number)
    messages += received
    assert detector.wait(10) == 0
    assert_follows_the_contract(messages)
    assert messages[-2]["phase"] in ("ended", "withdrawn")


def test_listen_and_subscriber_get_what_is_published(scene, endpoint, spawn):
    listener = spawn(*STREAMDET, "listen", endpoint, "--until-stopped", stdout=PIPE, stderr=PIPE)
    listener.stderr.readline()
    with Subscriber(endpoint, topics="event/room/wave/") as subscriber:
        done = cli("run", scene[0], "--model", "gestures", "--publish", endpoint)
        waves = list(iter(lambda: subscriber.receive(timeout=0.5), None))
    assert listener.communicate(timeout=10)[0] == done.stdout
    assert {message["action"] for message in waves} == {"wave"}
    assert waves[-1]["phase"] == "ended"


def test_jsonl_keeps_earlier_runs(clips, tmp_path):
    for _ in range(2):
        cli("run", clips / "wave/0.avi", "--no-publish", "--jsonl", tmp_path / "log")
    lines = (tmp_path / "log").read_text().splitlines()
    assert len({json.loads(line)["run"] for line in lines}) == 2


def test_a_reader_that_leaves_ends_the_run_quietly(scene, spawn):
    options = "--loop", "--no-publish", "--jsonl", "-"
    detector = spawn(*STREAMDET, "run", scene[0], *options, stdout=PIPE, stderr=PIPE)
    detector.stdout.readline()
    detector.stdout.close()
    detector.wait(60)
    assert detector.stderr.read() == ""


def test_a_reader_that_is_stuck_does_not_keep_it_from_exiting(waving, spawn):
    options = "--loop", "--no-publish", "--jsonl", "-"
    detector = spawn(*STREAMDET, "run", waving, *options, stdout=PIPE)
    detector.stdout.readline()
    used = psutil.Process(detector.pid)
    wait_until(lambda: used.cpu_percent(interval=0.5) == 0)  # the pipe is full
    detector.terminate()
    assert detector.wait(10) == 1


def test_show_opens_a_window_that_q_closes(scene, spawn):
    server = spawn(program("Xvfb"), "-displayfd", 1, "-screen", 0, "1280x960x24", stdout=PIPE)
    env = os.environ | {"DISPLAY": ":" + server.stdout.readline().strip()}
    options = "--show", "--realtime", "--loop", "--no-publish"
    detector = spawn(*STREAMDET, "run", scene[0], *options, env=env)
    find = program("xdotool"), "search", "--sync", "--onlyvisible", "--name", "streamdet: room"
    assert spawn(*find, "windowfocus", "--sync", "sleep", 1, "key", "q", env=env).wait(90) == 0
    assert detector.wait(10) == 0


def test_each_camera_has_its_own_zones(scene):
    video, truth = scene
    zones = "--ignore", "a=0,0,640,480", "--watch", "100,0 540,0 540,480 100,480"
    sources = f"a={video}", f"b={video}", "--model", "gestures"
    messages = cli_json("run", *sources, *zones, "--no-publish", "--jsonl", "-")
    confirmed = [(m["camera"], m["action"]) for m in messages if m.get("phase") == "confirmed"]
    assert confirmed == [("b", action) for action, _, _ in truth]


def test_unknown_activity_is_proposed_on_request(waving, endpoint, received, tmp_path):
    model = load_model("gestures")
    model.layer.threshold[:] = 1000  # so that no event claims the wave
    model.save(tmp_path / "deaf.npz")
    done = cli(
        "run", waving, "--model", tmp_path / "deaf.npz", "--proposals", "--publish", endpoint
    )
    messages = list(received)
    assert_follows_the_contract(messages)
    proposals = [m for m in messages if m["type"] == "proposal"]
    assert len(proposals) == done.stdout.count(" proposal ") > 0
    assert all(m["start"] < m["end"] <= m["time"] + 0.1 for m in proposals)

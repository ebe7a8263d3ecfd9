"""The command `studio` as a process: who may reach it, what it writes, and how it ends."""

import json
import os
import shutil
import signal
import socket
import subprocess

import psutil
import pytest
from studio_support import Client, files_in, start_studio, until
from support import assert_refused, cli, free_port

from streamdet import load_model
from streamdet.capture.source import parse_source
from streamdet.site.settings import CameraSettings
from streamdet.studio.folder import Folder
from streamdet.studio.server import serving
from streamdet.studio.workshop import Workshop
from streamdet.training.labels import read_data


@pytest.fixture(scope="module")
def studio(tmp_path_factory, scene):
    folder = Folder(tmp_path_factory.mktemp("studio") / "mine")
    cameras = [CameraSettings(parse_source(scene[0]), "gestures")]
    with Workshop(folder, cameras) as workshop, serving(workshop) as address:
        yield Client(address.url), address, folder.root


def test_nothing_is_shown_or_done_without_the_token(studio):
    client, _, _ = studio
    for method, path in [("GET", "/"), ("GET", "/api/live"), ("POST", "/api/train")]:
        for query in ("", "?token=", "?token=%C3%A9", f"?token={client.token[:-1]}", "?ticket="):
            assert client.ask(path + query, method)[0] == 403
    assert client.ask(f"/?token={client.token}")[0] == 200


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(studio):
    client, _, _ = studio
    port, path = client.origin.rpartition(":")[2], client.path("state")
    for host in ("example.org", f"example.org:{port}", f"127.0.0.1.example.org:{port}"):
        assert client.ask(path, headers={"Host": host})[0] == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
        assert client.ask(path, headers={"Origin": origin})[0] == 403
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.ask(path, headers=own)[0] == 200


def test_the_browsers_ticket_works_once(studio):
    client, address, _ = studio
    path = address.once.removeprefix(client.origin)
    assert [client.ask(path)[0] for _ in range(2)] == [200, 403]


def test_frames_come_with_their_boxes_and_are_never_cached(studio):
    client, _, _ = studio
    path = client.path("live", camera="room", after=-1)
    _, headers, jpeg = until(lambda: (answer := client.ask(path))[0] == 200 and answer)
    assert jpeg.startswith(b"\xff\xd8") and headers["Cache-Control"] == "no-store"
    assert json.loads(headers["X-About"]).keys() == {"time", "size", "regions", "actions"}
    assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_a_bad_request_is_told_its_cause(studio, scene):
    client, _, _ = studio
    for method, order, arguments, cause in [
        ("GET", "frame", {"video": scene[0], "time": 0}, "outside"),
        ("GET", "frame", {"video": "../a.mp4", "time": 0}, "outside"),
        ("GET", "live", {"camera": "yard", "after": 0}, "no camera"),
        ("GET", "live", {"camera": "room", "after": "nan"}, "not a number"),
        ("POST", "correct", {"event": "x", "action": "a"}, "no longer"),
        ("POST", "discard", {"id": "../a.mp4"}, "changed meanwhile"),
        ("POST", "train", {"camera": "room"}, "nothing to learn"),
    ]:
        assert cause in client.call(method, order, **arguments)["error"]
    assert client.ask("/page/../guard.py")[0] == 404


def test_only_a_correction_writes_an_events_footage(studio):
    client, _, root = studio
    event = until(lambda: [e for e in client.state()["events"] if e["phase"] == "ended"])[0]
    story = client.call("GET", "storyboard", event=event["id"])
    assert [frame["time"] for frame in story["keyframes"]] == event["keyframes"]
    assert len(story["keyframes"]) == 4 and story["script"][0].startswith("First")
    assert not root.exists()

    for action, labels in (("none", []), ("hello", ["hello"])):  # the second replaces the first
        filed = client.call("POST", "correct", event=event["id"], action=action)["id"]
        (video,) = read_data([root])
        assert [label.action for label in video.labels] == labels
    seconds = client.call("GET", "length", video=filed)["seconds"]
    assert seconds == pytest.approx(event["end"] - event["start"], abs=0.7)


def working(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def test_cancelling_ends_the_work_and_so_does_a_crash(spawn, tmp_path, clips, scene):
    root = shutil.copytree(clips, tmp_path / "mine")
    before, env = files_in(root), os.environ | {"STREAMDET_CACHE": str(tmp_path / "cache")}
    process, client = start_studio(spawn, scene[0], "--folder", root, env=env)
    listening = [c.laddr.ip for c in psutil.Process(process.pid).net_connections() if not c.raddr]
    assert listening == ["127.0.0.1"]

    def train():
        client.call("POST", "train", camera="room")
        until(lambda: client.state()["jobs"]["train"].get("done"))
        (worker,) = working(process)
        return worker

    worker = train()
    client.call("POST", "cancel", job="train")
    state = client.state()
    assert not worker.is_running() and state["jobs"]["train"]["state"] == "cancelled"
    assert state["cameras"][0]["model"] == "interactions"

    until(lambda: (client.state()["cameras"][0]["time"] or 0) > 1)
    take = client.call("POST", "take", camera="room", action="none", start=0.2, end=1)["id"]
    worker = train()
    process.kill()
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)

    load_model("gestures").save(root / "studio.npz")
    process, client = start_studio(spawn, scene[0], "--folder", root, env=env)
    assert client.state()["cameras"][0]["model"] == "studio.npz"
    assert client.call("GET", "length", video=take)["seconds"] > 0.5
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert files_in(root) == sorted([*before, take, "studio.npz"])
    assert not (tmp_path / "cache").exists()


def test_a_site_shows_each_camera_and_no_password(spawn, tmp_path, scene):
    with socket.create_server(("127.0.0.1", 0)) as unplugged:
        gone = f"rtsp://me:s3cret@127.0.0.1:{unplugged.getsockname()[1]}/1"
    (tmp_path / "cameras.toml").write_text(
        f"jsonl = 'log.jsonl'\n[[camera]]\nname = 'hall'\nsource = '{scene[0]}'\n"
        f"model = 'gestures'\n[[camera]]\nname = 'yard'\nsource = '{gone}'\n"
    )
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE}
    process, client = start_studio(spawn, "--config", "cameras.toml", **options)
    until(lambda: [c.get("state") for c in client.state()["cameras"]] == ["online", "offline"])
    hall, yard = client.state()["cameras"]
    assert "wave" in hall["actions"] and "kick" in yard["actions"] and yard["reason"]
    process.terminate()
    assert "s3cret" not in json.dumps(yard) + process.stderr.read()
    assert files_in(tmp_path) == ["cameras.toml"]


def test_bad_input_is_refused_in_one_line(tmp_path, scene):
    assert_refused(cli("studio", scene[0], "--folder", scene[0]), "is a file")
    assert_refused(cli("studio", scene[0], "--config", "a.toml"), "not both")
    with socket.create_server(("127.0.0.1", port := free_port())):
        assert_refused(cli("studio", scene[0], "--port", port, cwd=tmp_path), "cannot listen")

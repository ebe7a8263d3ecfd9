import json
import re

import pytest
from support import ROOT, assert_follows_the_contract, cli

from streamdet import StreamdetError
from streamdet.site.config import read_config
from streamdet.site.delivery import Delivery

DOOR = '[[camera]]\nname = "door"\nsource = "rtsp://me:hunter2@127.0.0.1/1"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "cameras.toml").write_bytes(text.encode(encoding))
        return read_config(tmp_path / "cameras.toml")

    return read


def test_the_documented_file_is_read(read, monkeypatch, tmp_path):
    text = re.search(r"```toml\n(.*?)```", (ROOT / "docs/site.md").read_text("utf-8"), re.S)[1]
    monkeypatch.setenv("DOOR_PASSWORD", "a#b/c@d")
    site = read(text.replace("\n", "\r\n"), "utf-8-sig")
    door, desk = site.cameras
    assert door.source.target.startswith("rtsp://viewer:a%23b%2Fc%40d@")
    assert door.ignore == [[(0, 0), (300, 0), (300, 60), (0, 60)]]
    assert (door.sensitivity, desk.sensitivity) == (0.4, 0.6)
    assert (door.chosen_model, desk.chosen_model) == ("interactions", tmp_path / "mine.npz")
    assert (desk.source.name, desk.source.target) == ("desk", 0)
    assert Delivery(**site.delivery).snapshots == tmp_path / "snapshots"


@pytest.mark.parametrize("source", ["${URL}", "rtsp://me:a%40b@${HOST}/1"])
def test_only_passwords_are_escaped(read, monkeypatch, source):
    monkeypatch.setenv("URL", "rtsp://me:a%40b@127.0.0.1:554/1")
    monkeypatch.setenv("HOST", "127.0.0.1:554")
    (camera,) = read(f'[[camera]]\nsource = "{source}"').cameras
    assert camera.source.target == "rtsp://me:a%40b@127.0.0.1:554/1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DOOR + "sensitivty = 1", "camera 1: the key 'sensitivty' is unknown; did you mean 'sens"),
        (DOOR.replace("camera", "cameras"), "did you mean 'camera'"),
        (DOOR.replace("name", "Name"), "did you mean 'name'"),
        (DOOR.replace("[[camera]]", "[camera]"), "the line [[camera]]"),
        (DOOR + 'publish = "tcp://127.0.0.1:1"', "move 'publish' above"),
        (DOOR + "sensitivity = 50", "'sensitivity': give a number from 0 to 1"),
        (DOOR + "sensitivity = nan", "'sensitivity'"),
        (DOOR + "rate = true", "'rate'"),
        (DOOR + "model = [1]", "'model'"),
        (DOOR + "watch = [[0, 0], [9, 9]]", "'watch': give a list of zones"),
        (DOOR + "ignore = [[[0, 0], [0.5, 0.5]]]", "'ignore': a zone has no area"),
        ('open = "false"\n' + DOOR, "'open': give true or false"),
        (DOOR + DOOR, "camera 2: 'name'"),
        (DOOR + '[[camera]]\nname = "b"', "camera 2: 'source' is missing"),
        (DOOR.replace("hunter2", "${NOT_SET_ANYWHERE}"), "has no NOT_SET_ANYWHERE"),
        (DOOR.replace("rtsp://", "rtsp:"), "'source'"),
        (DOOR.replace('"rtsp', "rtsp"), "line 3"),
        ("", "there is no camera"),
    ],
)
def test_a_slip_is_refused_by_its_key(read, text, cause):
    with pytest.raises(StreamdetError) as refusal:
        read(text)
    assert cause in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_each_camera_runs_with_its_own_settings_and_options_go_first(waving, tmp_path):
    (tmp_path / "a.avi").write_bytes(waving.read_bytes())
    (tmp_path / "cameras.toml").write_text(
        'publish = false\njsonl = "log"\nsnapshots = "pictures"\nmodel = "gestures"\nrate = 30\n'
        '[[camera]]\nsource = "a.avi"\n'
        '[[camera]]\nname = "blind"\nsource = "a.avi"\nignore = [[[0, 0], [640, 480]]]\n'
        '[[camera]]\nname = "other"\nsource = "a.avi"\nmodel = "interactions"\nsensitivity = 0\n'
    )
    done = cli("run", "--config", tmp_path / "cameras.toml", "--rate", 15)
    assert done.returncode == 0, done.stderr
    messages = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert_follows_the_contract(messages)
    (wave,) = [m for m in messages if m.get("phase") == "confirmed" and m["camera"] != "other"]
    assert (wave["camera"], wave["action"]) == ("a", "wave")
    assert wave["snapshot"] in map(str, (tmp_path / "pictures").iterdir())
    last = {m["camera"]: m for m in messages}
    assert "kick" in last["other"]["event_seqs"]
    assert last["a"]["analysed"] == pytest.approx(15 * last["a"]["time"], abs=2)

"""What the studio stores is ordinary DATA, and what was there before stays as it was."""

import io

import pytest
from studio_support import files_in
from support import moving_blocks

from streamdet import StreamdetError
from streamdet.studio.editor import Editor
from streamdet.studio.folder import Folder
from streamdet.studio.ring import Still
from streamdet.training.drawn import read_boxes
from streamdet.training.labels import read_data

STILLS = [Still.of(moving_blocks(n / 15, (20, 20)), n / 15) for n in range(5)]
FOREIGN = (
    "\ufeffFalls, week 1\r\n\r\nVideo;ACTION;Start;End;Notes\r\n"
    'films\\café.MOV;Fall;1:02,5;63,75;"slips; then\r\nsits"\r\n;;;;\r\n'
    "films\\café.MOV;sit;70;72;by the door"
)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "mine"


@pytest.fixture
def folder(root):
    return Folder(root)


@pytest.fixture
def editor(folder):
    return Editor(folder)


def put(root, *names, labels=None):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    if labels is not None:
        (root / "labels.csv").write_bytes(labels.encode())


def learned(root):
    return [(v.path.name, x.action, x.start, x.end) for v in read_data([root]) for x in v.rows]


def id_of(folder, action):
    return next(e["id"] for e in folder.contents()["examples"] if e["action"] == action)


def test_takes_and_labels_are_what_train_reads(root, folder, editor):
    assert folder.contents()["examples"] == [] and not root.exists()
    for action in ("Café  crème", "CAFE\u0301 crème", "None"):
        editor.add_take(action, STILLS)
    put(root, "=hall.mp4")
    editor.label("=hall.mp4", "café crème", 1.234, 1002.345, None)
    editor.label("=hall.mp4", "sit, down", 4, 5, None)
    editor.label("=hall.mp4", "none", 4, 5, None)  # the same span again is a change of mind
    assert sorted(label[1:] for label in learned(root) if label[2]) == [
        ("Café crème", 1.23, 1002.35),
        ("none", 4, 5),
    ]
    assert [label[1] for label in learned(root) if not label[2]] == [*["Café crème"] * 2, "none"]
    assert "\n./=hall.mp4," in (root / "labels.csv").read_text("utf-8")  # no formula


def test_a_file_made_elsewhere_is_edited_in_its_own_manner(root, folder, editor):
    put(root, "films/café.MOV", "films/other.mp4", "films/Thumbs.db", labels=FOREIGN)
    assert folder.contents()["recordings"] == ["films/café.MOV", "films/other.mp4"]
    editor.label("films/other.mp4", "fall", 1.5, 3, None)
    added = FOREIGN + "\r\nfilms/other.mp4;Fall;1,5;3;\r\n"
    assert (root / "labels.csv").read_bytes().decode() == added
    editor.label("films/café.MOV", "sit", 62, 63.75, id_of(folder, "Fall"))
    changed = added.replace("Fall;1:02,5", "sit;62")
    assert (root / "labels.csv").read_bytes().decode() == changed


def test_missing_columns_are_added(root, editor):
    put(root, "a.mp4", "b.mp4", labels="action,video,who\nwave,a.mp4,Ann\n")
    editor.label("b.mp4", "wave", 1, 2, None)
    assert learned(root) == [("a.mp4", "wave", None, None), ("b.mp4", "wave", 1, 2)]
    assert "wave,a.mp4,Ann\n" in (root / "labels.csv").read_text()


def test_a_discarded_label_keeps_its_video_and_notes(root, folder, editor):
    put(root, "films/café.MOV", labels=FOREIGN)
    editor.discard(id_of(folder, "Fall"))
    assert learned(root) == [("café.MOV", "sit", 70, 72)]
    assert "slips; then" in (root / ".discarded/labels.csv").read_text("utf-8")
    editor.undo()
    assert (root / "labels.csv").read_bytes().decode() == FOREIGN


@pytest.mark.parametrize("labels", [None, "video,action\nwave/1.mp4,wave\nwave/2.mp4,wave\n"])
def test_a_discarded_clip_is_moved_aside_with_its_boxes(root, folder, editor, labels):
    put(root, "wave/1.mp4", "wave/2.mp4", ".discarded/wave/1.mp4", labels=labels)
    for video in ("wave/1.mp4", "wave/2.mp4", "wave/2.mp4"):
        editor.draw(video, "arm up", len(folder.boxes.records()) / 3, (1, 2, 30.4, 40))

    def boxes():
        return [(b.video.name, b.time) for b in read_boxes(root / "boxes.csv", read_data([root]))]

    editor.discard(id_of(folder, "wave"))
    assert [label[0] for label in learned(root)] == ["2.mp4"]
    assert boxes() == [("2.mp4", 0.33), ("2.mp4", 0.67)]
    assert (root / ".discarded/wave/1-2.mp4").read_text() == "wave/1.mp4"
    editor.undo()
    assert len(learned(root)) == 2 and len(boxes()) == 3


def test_a_change_made_in_a_spreadsheet_meanwhile_is_kept(root, folder, editor):
    put(root, "films/café.MOV", labels=FOREIGN)
    fall, sit = id_of(folder, "Fall"), id_of(folder, "sit")
    put(root, labels=FOREIGN.replace("70;72", "70;73"))
    with pytest.raises(StreamdetError, match="changed meanwhile"):
        editor.label("films/café.MOV", "none", 70, 72, sit)
    editor.discard(fall)
    put(root, labels=FOREIGN.replace("door", "window"))
    with pytest.raises(StreamdetError, match="changed since"):
        editor.undo()
    assert "window" in (root / "labels.csv").read_text("utf-8")


def test_a_file_that_cannot_be_read_is_not_touched(root, editor):
    put(root, "a.mp4", labels="film,what\na.mp4,fall\n")
    with pytest.raises(StreamdetError, match="no header row"):
        editor.label("a.mp4", "fall", 1, 2, None)
    assert (root / "labels.csv").read_text() == "film,what\na.mp4,fall\n"


def test_a_failed_write_loses_nothing(root, editor, monkeypatch):
    put(root, "films/café.MOV", labels=FOREIGN)

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        editor.label("films/café.MOV", "fall", 1, 2, None)
    with pytest.raises(OSError, match="No space"):
        editor.add_take("fall", STILLS)
    assert files_in(root) == ["films/café.MOV", "labels.csv"]
    assert (root / "labels.csv").read_bytes().decode() == FOREIGN


@pytest.mark.parametrize(
    "name",
    ["", " ", "..", "../up", "a/b", "a\\b", ".hidden", "=1+1", "NUL", "a\0", "<b>", "x" * 61],
)
def test_an_unfit_name_is_refused(root, editor, name):
    with pytest.raises(StreamdetError, match="name"):
        editor.add_take(name, STILLS)
    assert not root.parent.joinpath("up").exists() and not root.exists()


def test_takes_never_join_recordings(root, editor):
    put(root, "films/café.MOV", labels=FOREIGN)
    for name in ("Films", "recordings", "labels.csv"):
        with pytest.raises(StreamdetError, match="something else"):
            editor.add_take(name, STILLS)


def test_no_name_leads_outside(tmp_path, root, folder, editor):
    put(tmp_path, "out/secret.mp4", "mine/notes.txt")
    (root / "link").symlink_to(tmp_path / "out")
    for name in ("../out/secret.mp4", str(tmp_path / "out/secret.mp4"), "link/secret.mp4", "a\0"):
        with pytest.raises(StreamdetError, match="outside"):
            folder.video(name)
    with pytest.raises(StreamdetError, match="no video"):
        folder.video("notes.txt")
    with pytest.raises(StreamdetError, match="outside"):
        editor.add_take("link", STILLS)
    with pytest.raises(StreamdetError, match="outside"):
        editor.discard("link/secret.mp4")
    assert files_in(tmp_path / "out") == ["secret.mp4"]


def test_an_added_recording_replaces_nothing(root, editor):
    video = (root / editor.add_take("wave", STILLS)).read_bytes()
    added = [
        editor.add_recording(name, io.BytesIO(video)) for name in ("a.MOV", "a.MOV", "../b.mp4")
    ]
    assert added == ["recordings/a.MOV", "recordings/a-2.MOV", "recordings/_b.mp4"]
    for name in ("c.mp4", "c.html"):
        with pytest.raises(StreamdetError, match="not a video"):
            editor.add_recording(name, io.BytesIO(b"<p>"))
    assert len(files_in(root / "recordings")) == 3

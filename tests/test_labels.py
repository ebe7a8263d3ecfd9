import unicodedata

import pytest

from streamdet import StreamdetError
from streamdet.training.labels import read_data

CLEAN = "video,action,start,end,group\nin/café.mp4,fall,62.5,63.75,mon\nb.mp4,none,,,tue\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("in/café.mp4", "b.mp4", "c.mp4"):
        (tmp_path / name).touch()

    def read_text(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return summary(read_data([tmp_path / "labels.csv"]))

    return read_text


def summary(videos):
    return [(v.path.name, v.group, [(x.action, x.start, x.end) for x in v.labels]) for v in videos]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("62.5", "62,5").replace("63.75", "63,750"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("video,action", "Video,ACTION").replace("none", "None"),
        "Falls, week 1\n\n" + CLEAN.replace("\nb", "\n\n,,,,\nb"),
        CLEAN.replace("62.5", "1:02.5").replace("63.75", "00:01:03.75"),
        CLEAN.replace("in/", "in\\"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("\n", ",notes\n"),
        CLEAN + CLEAN,
        "sep=;\r\n" + CLEAN.replace(",", ";").replace("62.5", "1:02,5").replace("\n", "\r\n"),
        CLEAN.replace("in/café.mp4", "IN\\CAFÉ.MP4"),
        CLEAN.replace("in/", ".\\in\\"),
        CLEAN.replace("in/", "C:\\Users\\Zoë\\Videos\\in\\"),
        CLEAN.replace("in/café.mp4", '"""\\\\nas\\films\\in\\café.mp4"""'),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text) == [("b.mp4", "tue", []), ("café.mp4", "mon", [("fall", 62.5, 63.75)])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("video,action\n", "no rows"),
        (CLEAN.replace("b.mp4", "gone.mp4"), "line 3: there is no video 'gone.mp4'"),
        (CLEAN.replace("b.mp4", "b" * 300), "line 3: there is no video"),
        (CLEAN.replace("b.mp4", "elsewhere\\b.mp4"), "line 3: there is no video"),
        (CLEAN.replace("fall", ""), "line 2: action is empty"),
        (CLEAN.replace("62.5", "soon"), "line 2: start is 'soon'"),
        (CLEAN.replace("62.5", "nan"), "line 2: start is 'nan'"),
        (CLEAN.replace("62.5", "70"), "empty or negative"),
        (CLEAN.replace("62.5", "-1"), "empty or negative"),
        (CLEAN.replace("63.75", '"1,234"'), "reads two ways"),
        ("video;action;start;end\nb.mp4;fall;0,5;1.234\n", "reads two ways"),
        (CLEAN.replace("62.5", "62,5"), "more cells than the header"),
        (CLEAN.replace("start,end", "start_s,end_s"), "has a column"),
        (CLEAN.replace("start,end", "from,to"), "has a column"),
        (CLEAN.replace("group", "end"), "two columns named end"),
        (CLEAN + "b.mp4,fall,,,tue\n", "the same footage"),
        ("video,action,x1,y1,x2,y2\nb.mp4,fall,1,2,3,\n", "a box needs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(StreamdetError, match=cause):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(StreamdetError, match="CSV UTF-8"):
        read(CLEAN, "cp1252")


def test_an_action_has_its_usual_spelling(read):
    videos = read("video,action\nb.mp4,kick\nc.mp4,Kick\nin/café.mp4,Kick\n")
    assert {labels[0][0] for _, _, labels in videos} == {"Kick"}


def test_groups_that_share_a_video_are_one(read):
    rows = "b.mp4,a,0,1,x\nb.mp4,a,2,3,y\nc.mp4,a,0,1,Y\nin/café.mp4,a,0,1,z\n"
    assert [v[1] for v in read("video,action,start,end,group\n" + rows)] == ["x", "x", "z"]


def test_a_folder_is_read_past_its_stray_files(tmp_path):
    for name in (
        "wave/1.MOV",
        "wave/._1.MOV",
        "wave/notes.txt",
        "None/2.mp4",
        ".old/3.mp4",
        "4.mp4",
        "wave/@eaDir/1.MOV/preview.mp4",
        "Recordings/5.mp4",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {name: labels for name, _, labels in summary(read_data([tmp_path]))}
    assert found == {"1.MOV": [("wave", None, None)], "2.mp4": []}


@pytest.mark.parametrize("number", ["1,200.25", "1.200,25", "1\xa0200,25"])
def test_thousands_are_read_beside_a_decimal_mark(read, number):
    assert read(f"video;action;start;end\nb.mp4;a;0;{number}\n")[0][2] == [("a", 0, 1200.25)]


def test_a_folder_is_read_with_its_own_labels(tmp_path):
    for name in ("wave/1.mp4", "wave/2.mp4", "none/3.mp4", "films/4.mp4", "films/5.mp4", "6.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    rows = "wave/1.mp4,wave,1,2\nfilms/4.mp4,clap,3,4\n6.mp4,wave,5,6\n"
    (tmp_path / "labels.csv").write_text("video,action,start,end\n" + rows)
    found = {name: labels for name, _, labels in summary(read_data([tmp_path]))}
    assert found == {
        "1.mp4": [("wave", 1, 2)],
        "2.mp4": [("wave", None, None)],
        "3.mp4": [],
        "4.mp4": [("clap", 3, 4)],
        "6.mp4": [("wave", 5, 6)],
    }
    assert read_data([tmp_path, tmp_path / "labels.csv"]) == read_data([tmp_path])

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice

import cv2
import numpy as np
import pytest
from support import ffmpeg, write_video

from streamdet import StreamdetError, open_source
from streamdet.capture.source import parse_source, parse_sources


@pytest.fixture
def counter(tmp_path):
    """Two seconds at 30 fps; a frame's brightness is four times its number."""
    images = [np.full((48, 64, 3), 4 * number, np.uint8) for number in range(60)]
    return write_video(tmp_path / "counter.avi", images)


def number_of(frame):
    return round(frame.image.mean() / 4)


def test_a_file_loses_nothing_to_a_slow_reader(counter):
    stream = open_source(counter, rate=None)
    time.sleep(0.3)
    frames = list(stream)
    assert [number_of(frame) for frame in frames] == list(range(60))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 30, abs=1e-3)
    assert stream.dropped == 0


@pytest.mark.parametrize(("fps", "analysed"), [(10, 10), (20, 15), (25, 15), (30, 15), (60, 15)])
def test_fifteen_frames_a_second_are_chosen(tmp_path, fps, analysed):
    video = write_video(tmp_path / "a.avi", [np.zeros((48, 64, 3), np.uint8)] * (4 * fps), fps)
    assert len(list(open_source(video))) == pytest.approx(4 * analysed, abs=1)


def test_live_the_newest_frame_wins_and_drops_are_counted(counter):
    stream = open_source(counter, realtime=True)
    while stream.state != "stopped":
        time.sleep(0.05)
    assert [number_of(frame) for frame in stream] == [58]
    assert stream.dropped == 29


def test_time_goes_on_through_a_loop(counter):
    times = [frame.time for frame in islice(open_source(counter, loop=True), 75)]
    assert times == pytest.approx(np.arange(75) / 15, abs=1e-3)


def test_leaving_the_loop_ends_the_thread(counter):
    before = threading.active_count()
    for _ in open_source(counter):
        break
    assert threading.active_count() == before


def test_a_variable_rate_keeps_its_times(counter, tmp_path):
    video = tmp_path / "variable.mp4"
    ffmpeg("-i", counter, "-vf", "select='lt(n,10)+not(mod(n,7))'", "-fps_mode", "vfr", video)
    expected = [n / 30 for n in range(60) if n < 10 or n % 7 == 0]
    assert [f.time for f in open_source(video, rate=None)] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4", "faststart.mp4"])
def test_a_truncated_file_is_told_from_a_whole_one(tmp_path, name):
    video = tmp_path / name
    # The audio is longer, so some containers declare more frames than they hold.
    inputs = ["-f", "lavfi", "-i", "testsrc=d=2:r=30", "-f", "lavfi", "-i", "sine=d=4", "-g", "5"]
    ffmpeg(*inputs, *["-movflags", "faststart"] * name.startswith("fast"), video)
    assert len(list(open_source(video, rate=None))) == 60
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(StreamdetError, match="truncated"):
        list(open_source(video))


def test_damage_part_way_does_not_end_a_file(tmp_path, caplog):
    video = tmp_path / "a.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc=d=6:r=30", "-g", 10, video)
    content = bytearray(video.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 8000] = bytes(8000)
    video.write_bytes(content)
    assert list(open_source(video))[-1].time > 5.8
    assert "is damaged at" in caplog.text


def test_mjpeg_over_http_is_timed_by_the_clock():
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            while not done.wait(0.125):
                self.wfile.write(head + jpeg + b"\r\n")

    done = threading.Event()
    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with open_source(f"http://127.0.0.1:{server.server_port}/video") as stream:
            frames = [stream.read(timeout=10) for _ in range(16)]
            done.set()
    first, last = frames[4], frames[-1]
    assert last.time - first.time == pytest.approx(last.captured_at - first.captured_at, rel=0.3)


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("0", "webcam", "webcam0"),
        ("/dev/video12", "webcam", "webcam12"),
        ("desk=1", "webcam", "desk"),
        ("clips/hall way.mp4", "file", "hall way"),
        ("Tür=clips/a=b.mp4", "file", "Tür"),
        ("RTSP://127.0.0.1:554/live?channel=1", "url", "127.0.0.1"),
        ("door=rtsp://user:word@127.0.0.1/live?channel=1", "url", "door"),
    ],
)
def test_sources_are_named(text, kind, name):
    source = parse_source(text)
    assert (source.kind, source.name) == (kind, name)


def test_cameras_never_share_a_name():
    assert [s.name for s in parse_sources(["a/x.mp4", "b/x.mp4", "x=0"])] == ["x", "x-2", "x-3"]


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://user:4711@localhost/live",
        "rtsp://user:47@11#4711@localhost/live",
        "rtsp://user:4711/4711@localhost/live",
        "rtsp://user:4711=4711@localhost/live",
        "rtsp://localhost/user=admin&password=4711",
        "http://localhost/video?pwd=47@4711",
        "rtsp:/user:4711@localhost/live",
        "rtps://user:4711@localhost/live",
        "user:4711=x@localhost/live",
    ],
)
def test_a_password_is_never_shown(text):
    try:
        said = repr(parse_source(text))
    except StreamdetError as error:
        said = str(error)
    assert "4711" not in said

"""A window for each camera. Use it on the main thread only, as macOS requires."""

import subprocess
import sys
import threading
from collections.abc import Collection, Sequence

import cv2

from streamdet.outputs.lines import printable
from streamdet.outputs.overlay import draw
from streamdet.site.camera import Camera

REFRESH_INTERVAL = 1 / 30
_QUIT_KEYS = (ord("q"), 27)


def has_display() -> bool:
    """Tried in another process, because OpenCV aborts one that has none."""
    probe = [sys.executable, "-c", "import cv2; cv2.namedWindow('streamdet')"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


class Windows:
    def __init__(self, caption: Sequence[str] = ()) -> None:
        self._caption = [*caption, "Press Q to quit."]
        self._shown: dict[str, float] = {}  # each window's frame time

    def show(self, cameras: Collection[Camera], stop: threading.Event) -> None:
        """Until `stop` is set or the user quits."""
        while not stop.wait(REFRESH_INTERVAL) and self._refresh(cameras):
            pass

    def _refresh(self, cameras: Collection[Camera]) -> bool:
        if any(_was_closed(title) for title in self._shown):
            return False
        for camera in cameras:
            title, latest = printable(f"streamdet: {camera.name}"), camera.latest
            if latest is not None and self._shown.get(title) != latest[0].time:
                frame, result = latest
                if title not in self._shown:
                    cv2.namedWindow(title, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
                keyframes = camera.model.chains.keyframes
                cv2.imshow(title, draw(frame.image, result, keyframes, self._caption))
                self._shown[title] = frame.time
        return cv2.waitKey(1) not in _QUIT_KEYS


def _was_closed(title: str) -> bool:
    try:
        return cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0
    except cv2.error:  # Qt raises once its last window is gone
        return True

"""A window for each camera. Use it on the main thread only, as macOS requires."""

import subprocess
import sys
import time
from collections.abc import Sequence

import cv2

from streamdet.camera import Camera
from streamdet.outputs.lines import printable
from streamdet.outputs.overlay import draw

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
        self._due = 0.0

    def refresh(self, cameras: Sequence[Camera]) -> bool:
        """Show the newest results. False once the user has asked to quit."""
        if time.monotonic() < self._due:
            return True
        self._due = time.monotonic() + REFRESH_INTERVAL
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

import subprocess
import sys

import numpy as np

from streamdet import Detector, load_model, open_source
from streamdet.outputs.lines import printable
from streamdet.outputs.messages import topic_of
from streamdet.outputs.overlay import draw


def test_a_name_cannot_add_levels_to_a_topic():
    message = {"type": "event", "camera": "Tür/1", "action": "50% sit/stand"}
    assert topic_of(message) == "event/Tür%2F1/50%25 sit%2Fstand/"


def test_a_name_cannot_steer_the_terminal():
    assert printable("Tür\n\x1b[2J") == r"Tür\n\x1b[2J"


def test_a_subscriber_loads_neither_numba_nor_opencv():
    code = """
import sys, streamdet, streamdet.cli
streamdet.Subscriber("inproc://nobody").receive(0)
sys.exit(" ".join({"numba", "cv2", "numpy"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_overlay_draws_on_a_copy(scene):
    detector = Detector(load_model("gestures"))
    for frame in open_source(scene[0]):
        if (result := detector.update(frame.image, frame.time)).events:
            break
    before = frame.image.copy()
    bare = draw(frame.image, type(result)(result.time, [], []), 4, ["caption"])
    assert (draw(frame.image, result, 4, ["caption"]) != bare).any(axis=2).sum() > 5000
    np.testing.assert_array_equal(frame.image, before)

import shutil
from pathlib import Path

import cv2
import numpy as np
from talk import Speaker

from streamdet.outputs.snapshots import Snapshots

NOISE = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)


def test_the_box_is_drawn_on_a_copy_and_names_stay_in_the_folder(tmp_path):
    image = np.zeros((96, 128, 3), np.uint8)
    event = Speaker(lambda _: None).event("../../Tür" * 40, "a/b\\c:\0")
    path = Path(Snapshots(tmp_path, 1).save(image, event))
    assert list(tmp_path.iterdir()) == [path]
    picture = cv2.imread(str(path))
    assert picture[8, 24, 1] > 120 > picture[24, 24, 1]
    assert not image.any()


def test_the_cap_holds_across_restarts_and_spares_the_user_s_files(tmp_path):
    speaker = Speaker(lambda _: None)
    first = Path(Snapshots(tmp_path, 0.3).save(NOISE, speaker.event()))
    theirs = {tmp_path / "holiday.jpg", first.with_name(first.name.replace("door", "keep"))}
    for path in theirs:
        shutil.copy(first, path)
    for _ in range(2):
        snapshots = Snapshots(tmp_path, 0.3)
        saved = [Path(snapshots.save(NOISE, speaker.event())) for _ in range(12)]
    ours = set(tmp_path.iterdir()) - theirs
    assert ours == set(saved[-len(ours) :])
    assert 0.2e6 < sum(path.stat().st_size for path in ours) <= 0.3e6
    assert all(path.exists() for path in theirs)


def test_a_lost_folder_is_said_once_and_stops_nothing(tmp_path, caplog):
    snapshots, speaker = Snapshots(tmp_path, 1), Speaker(lambda _: None)
    tmp_path.rmdir()
    assert [snapshots.save(NOISE, speaker.event()) for _ in range(2)] == [None, None]
    assert caplog.text.count("cannot save snapshots") == 1

import json

import cv2
import numpy as np
import pytest
from support import assert_refused, cli, cli_json, moving_blocks, write_video

from streamdet import load_model
from streamdet.demo.scene import record
from streamdet.explanation.portraits import portrait
from streamdet.explanation.terms import Explanation
from streamdet.features.histograms import BINS, CHANNELS
from streamdet.progress import silent
from streamdet.recogniser import Recogniser
from streamdet.training.footage import observe_all
from streamdet.training.labels import Video


def test_the_terms_of_every_chain_sum_to_the_dynamic_programs_score(scene):
    (footage,) = observe_all([Video(scene[0], "", ())], silent)
    recogniser, checked = Recogniser(model := load_model("gestures")), 0
    for views, time in footage.replay():
        for region in recogniser.update(views, time).regions:
            for name, action in region.actions.items():
                if action.chain:
                    moments = recogniser.predictor.moments(region.id, action.chain)
                    score = Explanation(model, name, moments).score
                    assert score == pytest.approx(action.score, abs=1e-4)
                    checked += 1
    assert checked > 300


def test_each_event_gets_a_storyboard_and_a_script_in_the_users_names(scene, tmp_path):
    video, truth = scene
    old = cli("name", "--model", "gestures").stdout.splitlines()
    pairs = [word for name in old for word in (name, f"$\\größe {name}$")]
    assert cli("name", "--model", "gestures", "-o", tmp_path / "m.npz", *pairs).returncode == 0

    events = cli_json(
        "explain", video, "--model", tmp_path / "m.npz", "-o", tmp_path / "why", "--json"
    )
    assert json.loads((tmp_path / "why/room-events.json").read_text()) == events
    assert [event["action"] for event in events] == [action for action, _, _ in truth]
    for event, (action, start, end) in zip(events, truth, strict=True):
        terms = [term for frame in event["keyframes"] for term in frame["contributions"]]
        assert event["bias"] + sum(t["value"] for t in terms) == pytest.approx(
            event["score"], abs=1e-4
        )
        kinds = {(term["kind"], *term.get("present", ())[:1]) for term in terms}
        assert kinds >= {("now", True), ("now", False), ("pair", True)}
        assert all(start <= frame["time"] <= end + 0.2 for frame in event["keyframes"])
        assert f"$\\größe {action}-" in event["script"][0]
        assert event["script"][0] in (tmp_path / "why/room-script.txt").read_text("utf-8")
        assert cv2.imread(str(tmp_path / "why" / event["picture"])).shape[1] > 1000
    assert cv2.imread(str(tmp_path / "why/poselets-1.png")).std() > 0


def test_a_video_without_events_says_so(tmp_path):
    record(tmp_path / "fidget.avi", ["fidget"], seed=310)
    write_video(tmp_path / "still.avi", [moving_blocks(0)] * 30)
    for name, words in (("fidget", "No event. The nearest is"), ("still", "Nothing moves")):
        done = cli("explain", tmp_path / f"{name}.avi", "--model", "gestures", "-o", tmp_path)
        assert done.stdout.startswith(words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["wave-1", "hand"], "add -o FILE"),
        (["wave-1"], "a new name after each old one"),
        (["wove-1", "hand", "-o", "m.npz"], "no poselet 'wove-1'"),
        (["wave-1", "wave-2", "-o", "m.npz"], "empty or taken"),
        (["wave-1", " ", "-o", "m.npz"], "empty or taken"),
    ],
)
def test_bad_names_are_refused(words, cause, tmp_path):
    assert_refused(cli("name", "--model", "gestures", *words, cwd=tmp_path), cause)
    assert not any(tmp_path.iterdir())


def test_a_portrait_shows_edges_across_their_gradient_and_motion_along_its_flow():
    grid = np.zeros((8, 8, CHANNELS))
    grid[1, 1, 0] = grid[6, 6, BINS] = 1  # a gradient to the right, and flow to the right
    picture = portrait(grid)
    edge, motion = (np.ptp(np.nonzero(half.any(2)), axis=1) for half in np.split(picture, 2))
    assert edge[0] > 3 * edge[1]
    assert motion[1] > 1.5 * motion[0]

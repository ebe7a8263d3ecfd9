"""The page in real Chromium, as a user works it."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from studio_support import Actor, files_in, start_studio, until
from support import cli, program

from streamdet import load_model
from streamdet.training.labels import read_data

PATIENCE = 300_000  # ms
expect.set_options(timeout=PATIENCE / 3)


@pytest.fixture
def page():
    """It may raise no error, break no rule of its policy, and ask no other host."""
    chromium, troubles = program("chromium"), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(PATIENCE / 3)
        page.on("pageerror", troubles.append)
        page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or troubles.append(r))
        yield page
    assert not troubles


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def test_an_action_is_recorded_trained_and_then_detected(spawn, page, tmp_path):
    root, name = tmp_path / "mine", "Grüß & 'dich'"
    with Actor(["arms_sideways"] * 5 + ["fidget"]) as actor:
        _, studio = start_studio(spawn, actor.url, "--folder", root)
        page.goto(studio.url)
        expect(page.locator("#health")).to_contain_text("frames/s")

        go(page, "Record")
        page.get_by_label("Name of the action").fill(name)
        for label, value in {"Takes": 3, "Seconds each": 3.5, "Countdown": 1}.items():
            page.get_by_label(label, exact=True).fill(str(value))
        page.get_by_label("Seconds of doing nothing", exact=True).fill("3")
        page.keyboard.press("Enter")
        for motion in ["arms_sideways"] * 3 + ["fidget"]:
            page.wait_for_function("() => document.querySelector('#cue[data-phase=waiting]')")
            page.wait_for_function("() => document.querySelector('#cue[data-phase=recording]')")
            actor.do(motion)
        expect(page.locator("#examples li")).to_have_count(4)

        page.get_by_role("link", name="train now").click()
        page.get_by_role("button", name="Train").click()
        expect(page.get_by_text("The new model is live")).to_be_visible(timeout=PATIENCE)
        expect(page.locator("#verdicts")).to_contain_text("of 3 detected", timeout=PATIENCE)

        go(page, "Watch")
        expect(page.locator("#meters li")).to_have_text([re.compile(name)])
        actor.do("arms_sideways")  # a performance that was not recorded
        event = page.locator("#events > li").filter(has=page.get_by_role("heading", name=name))
        expect(event.first.locator("canvas")).to_have_count(4)

        assert cli("train", root, "-o", tmp_path / "again.npz").returncode == 0
        live, again = (load_model(path) for path in (root / "studio.npz", tmp_path / "again.npz"))
        np.testing.assert_equal(live.arrays(), again.arrays())

        event.first.get_by_role("button", name="nothing").click()
        expect(event.first).to_contain_text("Filed under “none”")
        assert len(files_in(root / "none")) == 2
        page.get_by_role("button", name="Undo").click()
        expect(event.first).to_contain_text("Wrong?")
        assert len(files_in(root / "none")) == 1


def test_a_recording_is_labelled_by_keyboard(spawn, page, tmp_path, scene, clips):
    root, markup = tmp_path / "mine", "<img src=x onerror=alert(1)>"
    shutil.copytree(clips / "wave", root / markup)
    _, studio = start_studio(spawn, scene[0], "--folder", root, "--model", "gestures")
    page.goto(studio.url + "#record")
    expect(page.locator("#examples h3")).to_have_text(markup)
    page.get_by_role("button", name="Replay 0.avi").click()
    expect(page.locator("#replay .figure")).to_contain_text("0:01.")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Discard 0.avi").click()
    expect(page.locator("#examples li")).to_have_count(4)

    def labels():
        video = next((v for v in read_data([root]) if v.path.name == "room.avi"), None)
        return {label.action: (label.start, label.end) for label in video.rows} if video else {}

    go(page, "Label")
    page.locator("#upload").set_input_files(scene[0])
    expect(page.locator("#found")).to_contain_text("most promising")
    page.get_by_label("A new action").fill("hello")
    page.keyboard.press("Enter")
    expect(page.locator("#choices button")).to_have_count(3)
    start, end = labels()["hello"]
    assert any(first < (start + end) / 2 < last for _, first, last in scene[1])

    expect(page.get_by_label("A new action")).not_to_be_focused()
    for key in ("0", "n", "1"):  # the next segment, and then one of our own
        page.keyboard.press(key)
    until(lambda: labels().keys() == {"hello", "none", markup})
    page.locator("#segments .entry", has_text="hello").click()
    page.locator("#label-player input").fill(f"{start:g}")
    for key in ("ArrowRight", "ArrowRight", "i", "Shift+ArrowRight", "o"):
        page.keyboard.press(key)
    until(lambda: labels()["hello"] == pytest.approx((start + 0.2, start + 1.2)))
    page.keyboard.press("Delete")
    until(lambda: "hello" not in labels())

    page.get_by_text("Draw poselet boxes").click()
    page.get_by_label("Pose", exact=True).fill("arm up")
    canvas = page.locator("#label-player canvas")
    canvas.scroll_into_view_if_needed()
    shown = canvas.bounding_box()
    x, y = shown["x"] + shown["width"] / 2, shown["y"] + shown["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - shown["height"] / 4, y + shown["height"] / 4)
    page.mouse.up()
    expect(page.locator("#boxes li")).to_have_count(1)
    *_, last = (root / "boxes.csv").read_text("utf-8").splitlines()
    assert last.startswith("recordings/room.avi,arm up,")
    assert list(map(int, last.split(",")[3:])) == pytest.approx([200, 240, 320, 360], abs=2)

    page.set_viewport_size({"width": 360, "height": 740})
    for view in ("Watch", "Record", "Label", "Train"):
        go(page, view)
        expect(page.locator(f"#{view.lower()}")).to_be_visible()
        assert page.locator("html").evaluate("page => page.scrollWidth") <= 360

"""The project as it is installed and documented."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

from support import ROOT

from streamdet.demo.scene import DEMO_GESTURES


def test_a_wheel_runs_the_demo_from_another_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        modules = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("streamdet/**/*.py")}
        assert modules | {"streamdet/models/interactions.npz"} <= set(wheel.namelist())

    env = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-m", "streamdet", "demo"]
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr
    assert "scene is synthetic" in done.stdout
    assert tuple(re.findall(r"confirmed +(\w+)", done.stdout)) == DEMO_GESTURES
    assert " early " in done.stdout


def test_the_documented_example_runs(scene):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)[1]
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=scene[0].parent, capture_output=True, text=True, check=True)
    assert "confirmed wave" in done.stdout

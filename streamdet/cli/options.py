"""What several commands share: options, progress bars, and checks made before long work."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from streamdet.errors import StreamdetError
from streamdet.progress import Item

model = click.option("--model", "name", required=True, help="A path, interactions or gestures.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
sensitivity = click.option(
    "--sensitivity",
    type=click.FloatRange(0, 1),
    default=0.5,
    show_default=True,
    help="Higher finds more actions, and raises more false alarms.",
)


def progress_bar(steps: Iterable[Item], /, *, desc: str, total: int) -> Iterable[Item]:
    """On a terminal only, so that logs and errors stay one line each."""
    from tqdm import tqdm

    return tqdm(steps, desc=desc, total=total, disable=None, leave=False)


def check_model_path(path: Path) -> None:
    """So that a slip of the hand replaces no labels or footage."""
    from streamdet.training.labels import VIDEO_SUFFIXES

    if path.is_dir() or path.suffix.lower() in {".csv", *VIDEO_SUFFIXES}:
        raise StreamdetError(f"{path} is no place for a model; name a file such as model.npz")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise StreamdetError(f"cannot write in {path.parent}; create the folder, or choose another")


def make_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise StreamdetError(f"{path} is a file; name a folder to write in")
    path.mkdir(parents=True, exist_ok=True)
    if not os.access(path, os.W_OK):
        raise StreamdetError(f"cannot write in {path}; choose another folder")

"""Making pictures with Matplotlib, with no window and no global state left behind."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from streamdet.files import replacing

DOTS_AN_INCH = 100


@contextmanager
def chart(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches, saved as PNG when the block ends."""
    # A name with dollar signs is text, and one in a script that the font lacks is no error.
    settings = matplotlib.rc_context({"text.parse_math": False, "font.size": 9})
    with settings, warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((width, height), DOTS_AN_INCH, layout="constrained")
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format="png")

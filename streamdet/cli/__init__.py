"""The command line. Commands import their heavy parts late, so that `--help` is quick."""

import io
import logging
import re
import sys
from typing import NoReturn

import click

from streamdet import __version__
from streamdet.cli import demo, explaining, learning, listening, live, proposing, studio
from streamdet.errors import StreamdetError
from streamdet.outputs.lines import printable


@click.group(
    commands=[
        demo.demo,
        live.run,
        listening.listen,
        listening.keys,
        learning.train,
        learning.classify,
        learning.evaluate,
        explaining.explain,
        explaining.name_poselets,
        proposing.propose,
        studio.studio,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def streamdet() -> None:
    """Tell other programs what people are doing, before they finish doing it."""


class _OneLine(logging.Formatter):
    """Also hides a camera's password, should its URL be typed where a path was wanted."""

    def format(self, record: logging.LogRecord) -> str:
        message = re.sub(
            r"((?:rtsp|http|mqtt)s?:/+)\S*[@=]\S*", r"\1...", record.getMessage(), flags=re.I
        )
        return printable(f"streamdet: {message}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("streamdet").setLevel(logging.INFO)
    try:
        sys.exit(streamdet.main(prog_name="streamdet", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(f"{error.format_message()} See --help.", error.exit_code)
    except click.Abort:
        sys.exit(130)
    except StreamdetError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error}; check the path, its permissions and the free space")
    except ImportError as error:
        if not any(library in str(error) for library in ("libGL", "libglib", "libgthread")):
            raise
        _fail("OpenCV lacks a system library; on Debian: apt install libgl1 libglib2.0-0")


def _fail(message: str, code: int = 1) -> NoReturn:
    logging.getLogger(__name__).error("%s", message)
    sys.exit(code)

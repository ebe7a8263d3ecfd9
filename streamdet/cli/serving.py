"""Running a service as a process's main work: signals, and an exit that nothing holds up."""

import os
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from streamdet.site.service import Service
    from streamdet.site.window import Windows

STOPPING_TIME = 2.7


def serve(service: "Service", windows: "Windows | None") -> None:
    """Until the sources end, or the user stops it."""
    stop_on_signals(service.stop)
    with service:
        if windows is not None:
            windows.show(service.cameras.values(), service.stop)
        else:
            while not service.stop.wait(0.5):  # on Windows, Ctrl-C does not interrupt a wait
                pass


def stop_on_signals(stop: threading.Event) -> None:
    """The first Ctrl-C or SIGTERM asks for a clean stop; a second one ends the process."""

    def insist() -> None:
        stop.set()
        time.sleep(STOPPING_TIME)
        # Not logged, since what holds us up may be a full pipe.
        os._exit(1)

    def ask(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=insist, daemon=True).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask)


def leave(service: "Service") -> NoReturn:
    """Exit, once the outputs are closed."""
    if any(thread.name == "capture" for thread in threading.enumerate()):
        # It is stuck inside OpenCV, and would abort an orderly exit on coming out.
        sys.stdout.flush()
        os._exit(int(service.failed))
    sys.exit(int(service.failed))

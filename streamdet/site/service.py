"""Running cameras side by side, each on a thread of its own."""

import logging
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

import cv2
from threadpoolctl import threadpool_limits

from streamdet.capture.decoder import Decoder
from streamdet.capture.stream import Stream
from streamdet.detector import warm_up
from streamdet.errors import StreamdetError
from streamdet.model import Model, load_model
from streamdet.outputs.messages import Message, Output
from streamdet.outputs.snapshots import Snapshots
from streamdet.progress import usable_cores
from streamdet.site.camera import Camera, OnResult
from streamdet.site.settings import CameraSettings
from streamdet.site.turns import Turns

RELEASE_TIME = 0.5  # for all captures together; one that is stuck in a read is left behind

log = logging.getLogger(__name__)


class Service:
    """Cameras run inside the `with` block, and leaving it closes their events.

    Outputs are called on the cameras' threads, one message at a time. `on_result` is called on a
    camera's thread after each frame's messages. Both must be quick.
    """

    def __init__(
        self,
        cameras: Sequence[CameraSettings],
        outputs: Sequence[Output],
        *,
        on_result: OnResult | None = None,
        snapshots: Snapshots | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self.stop = stop or threading.Event()  # set once all cameras have ended, or on a fault
        self.failed = False  # whether a source ended with an error
        self.cameras: dict[str, Camera] = {}
        run, load = uuid.uuid4().hex[:16], cache(load_model)
        for settings in cameras:
            chosen = settings.chosen_model
            model = chosen if isinstance(chosen, Model) else load(chosen)
            camera = Camera(settings, model, run, self._send, on_result, snapshots)
            self.cameras[camera.name] = camera
            if settings.source.kind == "file":
                Decoder(settings.source).close()  # refuse a bad file before the kernels compile
        self._outputs = list(outputs)
        self._sending = threading.Lock()
        self._turns = Turns(max(2, usable_cores()))
        self._running = set(self.cameras)
        self._streams: list[Stream] = []
        self._workers: list[threading.Thread] = []
        self._faults: list[Exception] = []

    def __enter__(self) -> "Service":
        cameras = self.cameras.values()
        with ExitStack() as stack:
            # The pictures are too small for these libraries' own threads to pay.
            cv2.setNumThreads(1)
            stack.enter_context(threadpool_limits(1))
            for model in {id(camera.model): camera.model for camera in cameras}.values():
                warm_up(model)
            stack.callback(self._halt)
            for s in (camera.settings for camera in cameras):
                retry = s.awaited or s.source.kind == "url"
                self._streams.append(Stream(s.source, s.rate, s.realtime, s.loop, retry))
            for camera, stream in zip(cameras, self._streams, strict=True):
                worker = threading.Thread(target=self._work, args=[camera, stream], daemon=True)
                worker.start()
                self._workers.append(worker)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()
        if self._faults:
            raise self._faults[0]

    def _work(self, camera: Camera, stream: Stream) -> None:
        try:
            camera.analyse(stream, self._turns)
        except StreamdetError as error:
            log.error("%s", error)
            self.failed = True
        except Exception as error:
            log.error("the analysis of %s failed (%s)", camera.name, type(error).__name__)
            self._fail(error)
        finally:
            stream.stop()
            self._running.remove(camera.name)
            if not self._running:
                self.stop.set()

    def _send(self, message: Message) -> None:
        with self._sending:
            for output in self._outputs:
                try:
                    output(message)
                except Exception as error:
                    # The other outputs are still to hear the open events close.
                    self._outputs = [other for other in self._outputs if other is not output]
                    self._fail(error)

    def _fail(self, error: Exception) -> None:
        """End the run, so that the fault is seen and a supervisor can start another."""
        self._faults.append(error)
        self.stop.set()
        for stream in self._streams:
            stream.stop()

    def _halt(self) -> None:
        for stream in self._streams:
            stream.stop()
        for worker in self._workers:
            worker.join()
        deadline = time.monotonic() + RELEASE_TIME
        for stream in self._streams:
            stream.close(timeout=max(0, deadline - time.monotonic()))

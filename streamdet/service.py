"""Running cameras on threads of their own, while the calling thread owns every output."""

import logging
import queue
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import cv2

from streamdet.camera import Camera
from streamdet.capture.decoder import ANALYSIS_RATE, Decoder
from streamdet.capture.source import Source
from streamdet.capture.stream import Stream
from streamdet.detector import Detector, warm_up
from streamdet.errors import StreamdetError
from streamdet.outputs.messages import Message
from streamdet.outputs.window import Windows

BACKLOG = 256  # messages; beyond it a slow output holds files back and makes live cameras drop

Output = Callable[[Message], None]
log = logging.getLogger(__name__)


def serve(
    sources: Sequence[tuple[Source, Detector]],
    outputs: Sequence[Output],
    stop: threading.Event,
    *,
    rate: float = ANALYSIS_RATE,
    realtime: bool = False,
    loop: bool = False,
    windows: Windows | None = None,
) -> bool:
    """Detect until all sources end or `stop` is set. False if a source failed on the way."""
    for source, _ in sources:
        if source.kind == "file":
            Decoder(source).close()  # refuse a bad file before the kernels compile
    cv2.setNumThreads(1)  # the pictures are too small for its pool to pay
    for model in {id(detector.model): detector.model for _, detector in sources}.values():
        warm_up(model)
    run = uuid.uuid4().hex[:16]
    messages: queue.Queue[Message | None] = queue.Queue(BACKLOG)
    with ExitStack() as stack:
        cameras = [
            Camera(stack.enter_context(Stream(source, rate, realtime, loop)), detector, run)
            for source, detector in sources
        ]
        pool = stack.enter_context(ThreadPoolExecutor(len(cameras)))
        workers = [pool.submit(_work, camera, messages.put, stop) for camera in cameras]
        stack.callback(_release, workers, messages, stop)
        running = len(workers)
        while running:
            with suppress(queue.Empty):
                if (message := messages.get(timeout=0.05)) is None:
                    running -= 1
                else:
                    for output in outputs:
                        output(message)
            if windows is not None and not windows.refresh(cameras):
                stop.set()
    return all([worker.result() for worker in workers])  # noqa: C419 (each may hold an error)


def _work(camera: Camera, send: Callable[[Message | None], None], stop: threading.Event) -> bool:
    try:
        camera.analyse(send, stop)
    except StreamdetError as error:
        log.error("%s", error)
        return False
    except Exception:
        stop.set()  # a fault of ours: end the run, so that its traceback is seen
        raise
    finally:
        send(None)
    return True


def _release(
    workers: Sequence[Future[bool]], messages: queue.Queue[Message | None], stop: threading.Event
) -> None:
    """If an output failed, workers may be waiting for room in the queue."""
    stop.set()
    while not all(worker.done() for worker in workers):
        with suppress(queue.Empty):
            messages.get(timeout=0.01)

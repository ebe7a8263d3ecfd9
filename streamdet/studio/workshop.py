"""All that the studio holds while it runs, and what the page can have it do with the cameras."""

import logging
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from streamdet.capture.buffer import Frame
from streamdet.errors import StreamdetError
from streamdet.model import load_model
from streamdet.outputs.messages import Output
from streamdet.recogniser import Result
from streamdet.site.camera import Camera
from streamdet.site.service import Service
from streamdet.site.settings import CameraSettings
from streamdet.studio import takes, tasks
from streamdet.studio.editor import Editor
from streamdet.studio.feed import Feed
from streamdet.studio.folder import Folder
from streamdet.studio.jobs import Job, Report, Task
from streamdet.studio.journal import Journal
from streamdet.studio.reel import Reel
from streamdet.training.labels import BACKGROUND

RING_BYTES, ALL_RINGS_BYTES = 256 * 2**20, 2**30

log = logging.getLogger(__name__)


class Workshop:
    """Cameras run inside the `with` block."""

    def __init__(
        self,
        folder: Folder,
        cameras: Sequence[CameraSettings],
        outputs: Sequence[Output] = (),
        stop: threading.Event | None = None,
    ) -> None:
        self.folder, self.editor = folder, Editor(folder)
        self.journal, self.reel = Journal(), Reel()
        self.jobs: dict[str, Job] = {}  # the latest "train" and "propose"
        self.segments: dict[str, list[Report]] = {}  # proposed, by video
        taught = _taught_model(folder)
        cameras = [replace(c, model=c.model or taught, realtime=True, loop=True) for c in cameras]
        room = min(RING_BYTES, ALL_RINGS_BYTES // len(cameras))
        self._feeds = {camera.source.name: Feed(room) for camera in cameras}
        self._models = {camera.source.name: camera.chosen_model for camera in cameras}
        self._lock = threading.Lock()
        outputs = [self.journal.hear, *outputs]
        self.service = Service(cameras, outputs, on_result=self._see, stop=stop)

    def __enter__(self) -> "Workshop":
        self.service.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        for job in self.jobs.values():
            job.cancel()
        shutil.rmtree(self.folder.cache, ignore_errors=True)
        self.reel.close()
        self.service.__exit__()

    def feed(self, camera: str) -> Feed:
        if camera not in self._feeds:
            raise StreamdetError(f"there is no camera {camera!r}; reload the page")
        return self._feeds[camera]

    def state(self) -> dict[str, Any]:
        return {
            "folder": str(self.folder.root),
            "cameras": [self._health(camera) for camera in self.service.cameras.values()],
            "events": [
                entry.summary() | {"in_memory": self.feed(told["camera"]).ring.holds(told["start"])}
                for entry in self.journal.newest_first()
                for told in [entry.message]
            ],
            "jobs": {k: job.status | {"seconds": job.seconds} for k, job in [*self.jobs.items()]},
        }

    def keep_take(self, camera: str, action: str, start: float, end: float) -> dict[str, Any]:
        stills = self.feed(camera).ring.between(start, end, takes.MARGIN)
        is_background = self.folder.action(action) == BACKGROUND
        stills, cut_off = (stills, False) if is_background else takes.trim(stills)
        return {"id": self.editor.add_take(action, stills), "cut_off": cut_off}

    def correct(self, event: str, action: str) -> str:
        """File an event's footage under this action, instead of where it may have been filed."""
        entry = self.journal.find(event)
        if (told := entry.message)["phase"] != "ended":
            raise StreamdetError("that event is still going on; wait for its end")
        stills = self.feed(told["camera"]).ring.between(told["start"], told["end"], takes.MARGIN)
        if entry.crowded and entry.place:  # the others may be doing anything
            stills = takes.crop(stills, entry.place)
        with self._lock:
            earlier, entry.filed = entry.filed, self.editor.add_take(action, stills, "correction")
            if earlier and earlier in self.folder.examples():
                self.editor.discard(earlier)
            return entry.filed

    def train(self, cameras: Sequence[str]) -> None:
        """The new model goes live on these cameras."""
        folder, fresh = self.folder, self.folder.cache / "model.npz"
        for camera in cameras:
            self.feed(camera)
        if not folder.examples():
            raise StreamdetError("there is nothing to learn from; record or label an action first")

        def hear(report: Report) -> None:
            if "actions" in report:
                model = load_model(fresh)
                fresh.replace(folder.model)
                for camera in cameras:
                    self.service.cameras[camera].swap_model(model)
                    self._models[camera] = folder.model

        boxes = folder.boxes.path if folder.boxes.records() else None
        self._start("train", partial(tasks.train, folder.root, boxes, fresh), hear)

    def propose(self, video: str, camera: str) -> str:
        """With the model that this camera runs. Returns the job's id."""

        def hear(report: Report) -> None:
            if "segments" in report:
                self.segments[video] = report.pop("segments")

        self.feed(camera)
        task = partial(tasks.propose, self.folder.video(video), self._models[camera])
        return self._start("propose", task, hear)

    def cancel(self, kind: str) -> None:
        if job := self.jobs.get(kind):
            job.cancel()

    def _start(self, kind: str, task: Task, hear: Callable[[Report], None]) -> str:
        with self._lock:
            self.cancel(kind)
            self.jobs[kind] = Job(task, self.folder.cache, hear)
            return self.jobs[kind].id

    def _see(self, camera: Camera, frame: Frame, result: Result) -> None:
        feed = self._feeds[camera.name]
        feed.add(frame, result)
        self.journal.illustrate(camera, result, feed.ring)

    def _health(self, camera: Camera) -> dict[str, Any]:
        model = self._models[camera.name]
        return camera.status | {
            "camera": camera.name,
            "kind": camera.settings.source.kind,
            "model": model.name if isinstance(model, Path) else str(model),
            "actions": camera.model.actions,
            "keyframes": camera.model.chains.keyframes,
        }


def _taught_model(folder: Folder) -> Path | None:
    """An old or damaged one must not keep the studio from training another."""
    if not folder.model.exists():
        return None
    try:
        load_model(folder.model)
    except StreamdetError as error:
        log.warning("%s", error)
        return None
    return folder.model

"""What the page can ask. Arguments come in the query, and answers are JSON or a JPEG."""

import json
import math
import mimetypes
from typing import Any

from flask import Flask, abort, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from streamdet.errors import StreamdetError
from streamdet.studio.ring import Still
from streamdet.studio.workshop import Workshop
from streamdet.training.sheet import CORNERS

Answer = dict[str, Any]

mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text


def make_app(workshop: Workshop) -> Flask:
    app = Flask(__name__, static_folder="page")
    app.register_error_handler(StreamdetError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda e: ({"error": e.description}, e.code))
    app.register_error_handler(
        OSError, lambda e: ({"error": f"{e}; check its permissions and the free space"}, 500)
    )
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    _watching(app, workshop)
    _teaching(app, workshop)
    return app


def _watching(app: Flask, workshop: Workshop) -> None:
    app.add_url_rule("/api/state", "state", workshop.state)

    @app.get("/api/live")
    def live() -> Response:
        newest = workshop.feed(_text("camera")).after(_number("after"))
        return _picture(newest[0], **newest[1]) if newest else Response(status=204)

    @app.get("/api/storyboard")
    def storyboard() -> Answer:
        return workshop.journal.find(_text("event")).storyboard()

    @app.get("/api/keyframe")
    def keyframe() -> Response:
        entry, time = workshop.journal.find(_text("event")), _number("time")
        kept = next((still for still in entry.stills if still.time == time), None)
        # A better chain may have replaced the one that the page is drawing.
        return _picture(kept or workshop.feed(entry.message["camera"]).ring.at(time) or abort(404))

    @app.get("/api/frame")
    def frame() -> Response:
        path = workshop.folder.video(_text("video"))
        return _picture(workshop.reel.still(path, _number("time")))

    @app.get("/api/length")
    def length() -> Answer:
        return {"seconds": workshop.reel.length(workshop.folder.video(_text("video")))}

    @app.get("/api/folder")
    def folder() -> Answer:
        return workshop.folder.contents()

    @app.get("/api/action")
    def action() -> Answer:
        """Whether takes can be kept under a name, asked before anyone performs them."""
        workshop.folder.home_of(_text("action"))
        return {"action": workshop.folder.action(_text("action"))}

    @app.get("/api/segments")
    def segments() -> Answer:
        return {"segments": workshop.segments.get(_text("video"))}


def _teaching(app: Flask, workshop: Workshop) -> None:
    editor = workshop.editor

    @app.post("/api/take")
    def take() -> Answer:
        return workshop.keep_take(_text("camera"), _text("action"), *_span())

    @app.post("/api/correct")
    def correct() -> Answer:
        return {"id": workshop.correct(_text("event"), _text("action"))}

    @app.post("/api/recording")
    def recording() -> Answer:
        return {"video": editor.add_recording(_text("name"), request.stream)}

    @app.post("/api/propose")
    def propose() -> Answer:
        return {"job": workshop.propose(_text("video"), _text("camera"))}

    def discard() -> None:
        workshop.reel.close()
        editor.discard(_text("id"))

    def draw() -> None:
        x1, y1, x2, y2 = map(_number, CORNERS)
        editor.draw(_text("video"), _text("poselet"), _number("time"), (x1, y1, x2, y2))

    orders = {
        "label": lambda: editor.label(
            _text("video"), _text("action"), *_span(), request.args.get("id")
        ),
        "draw": draw,
        "erase": lambda: editor.erase(_text("id")),
        "discard": discard,
        "undo": editor.undo,
        "train": lambda: workshop.train(request.args.getlist("camera")),
        "cancel": lambda: workshop.cancel(_text("job")),
    }

    @app.post(f"/api/<any({','.join(orders)}):order>")
    def obey(order: str) -> Answer:
        orders[order]()
        return {}


def _picture(still: Still, **about: object) -> Response:
    """What belongs to the frame goes with it, so that boxes never lag behind their picture."""
    header = json.dumps({"time": still.time, "size": still.size, **about})
    return Response(still.jpeg, mimetype="image/jpeg", headers={"X-About": header})


def _text(name: str) -> str:
    if name not in request.args:
        raise StreamdetError(f"the request has no {name}; reload the page")
    return request.args[name]


def _number(name: str) -> float:
    if not abs(number := request.args.get(name, math.nan, float)) < 1e9:
        raise StreamdetError(f"{name} is not a number; give one such as 62.5")
    return number


def _span() -> tuple[float, float]:
    return _number("start"), _number("end")

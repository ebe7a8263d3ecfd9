// Drawing named poselet boxes on a player's picture.

import { change, known, on } from "./api.js";
import { $, clock, list, make, outline } from "./dom.js";

const CORNERS = ["x1", "y1", "x2", "y2"];
const NEAR = 0.05; // seconds within which a box belongs to the frame
const LEAST_SIDE = 8;

export function drawBoxesOn(player) {
  const { canvas } = player;
  const form = $("#box-form");
  const here = () => known.folder.boxes.filter(({ video }) => video === player.video);
  let anchor = null;
  let dragged = null;

  // In the source's pixels. The canvas keeps its shape inside its element.
  function pointAt({ offsetX, offsetY }) {
    const { size } = player.frame;
    const room = [canvas.clientWidth, canvas.clientHeight];
    const zoom = Math.min(room[0] / size[0], room[1] / size[1]);
    const inside = (offset, i) =>
      Math.min(size[i], Math.max(0, (offset - room[i] / 2) / zoom + size[i] / 2));
    return [offsetX, offsetY].map(inside).map(Math.round);
  }

  function row({ id, poselet, time, total }) {
    const tally = make(
      "span.quiet",
      {},
      total < 2 ? "the only one: draw another" : `one of ${total}`,
    );
    const visit = make(
      "button.entry",
      { onclick: () => player.seek(time) },
      `${clock(time)} ${poselet}`,
      tally,
    );
    return make(
      "li",
      {},
      visit,
      make("button.small", { onclick: () => change("erase", { id }) }, "Remove"),
    );
  }

  player.onpaint = (context) => {
    const { boxes } = known.folder;
    const total = (name) => boxes.filter(({ poselet }) => poselet === name).length;
    list(
      $("#boxes"),
      here().map((box) => ({ ...box, total: total(box.poselet) })),
      row,
    );
    list($("#known-poselets"), [...new Set(boxes.map((b) => b.poselet))], (value) =>
      make("option", { value }),
    );
    for (const { box, poselet, time } of here()) {
      if (Math.abs(time - player.frame.time) < NEAR) outline(context, box, "#ffd23f", poselet);
    }
    if (dragged) outline(context, dragged, "#ffd23f");
  };

  canvas.onpointerdown = (event) => {
    if (!$("#drawing").open || !player.frame) return;
    player.pause();
    canvas.setPointerCapture(event.pointerId);
    anchor = pointAt(event);
  };
  canvas.onpointermove = (event) => {
    if (!anchor) return;
    const point = pointAt(event);
    dragged = [Math.min, Math.max].flatMap((pick) =>
      point.map((value, i) => pick(value, anchor[i])),
    );
    player.repaint();
  };
  canvas.onpointerup = () => {
    if (
      anchor &&
      dragged &&
      Math.min(dragged[2] - dragged[0], dragged[3] - dragged[1]) >= LEAST_SIDE
    ) {
      CORNERS.forEach((name, i) => (form.elements[name].value = dragged[i]));
      form.requestSubmit();
    }
    anchor = dragged = null;
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    return change("draw", {
      video: player.video,
      time: player.frame.time,
      ...Object.fromEntries(new FormData(form)),
    });
  };
  $("#drawing").ontoggle = ({ target }) => canvas.classList.toggle("drawable", target.open);
  on("folder", () => player.repaint());
}

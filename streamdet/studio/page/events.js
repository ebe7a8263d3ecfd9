// The list of events, each with its storyboard and its one-click corrections.

import { change, get, known, on, picture } from "./api.js";
import { $, list, make, outline, percent, toast, write } from "./dom.js";

const COLOURS = ["#ff5d5d", "#4da3ff", "#3ddc84"];
const PANEL = [240, 220];
const HOLD = 2500; // ms
const events = $("#events");
let heldUntil = 0;
events.onpointermove = events.onkeydown = () => (heldUntil = performance.now() + HOLD);

async function panel(id, { size, place }, { time, poselets }, n) {
  const { bitmap } = await picture("keyframe", { event: id, time });
  const boxes = [place, ...poselets.map(({ box }) => box)];
  const [x1, y1, x2, y2] = [0, 1, 2, 3].map((i) =>
    Math[i < 2 ? "min" : "max"](...boxes.map((b) => b[i])),
  );
  const tight = 0.92 * Math.min(PANEL[0] / (x2 - x1), PANEL[1] / (y2 - y1));
  const zoom = Math.max(tight, Math.min(...PANEL.map((side, i) => side / size[i])));
  const shift = (i, centre) => {
    const spare = PANEL[i] - zoom * size[i];
    return spare > 0 ? spare / 2 : Math.min(0, Math.max(spare, PANEL[i] / 2 - zoom * centre));
  };
  const title = `Keyframe ${n + 1}: ${poselets.map(({ name }) => name).join(", ") || "no poselet stands out"}`;
  const canvas = make("canvas", {
    width: PANEL[0],
    height: PANEL[1],
    role: "img",
    title,
    ariaLabel: title,
  });
  const context = canvas.getContext("2d");
  context.setTransform(zoom, 0, 0, zoom, shift(0, (x1 + x2) / 2), shift(1, (y1 + y2) / 2));
  context.drawImage(bitmap, 0, 0, ...size);
  bitmap.close();
  poselets.forEach(({ box }, i) => outline(context, box, COLOURS[i]));
  return canvas;
}

async function correct(event, action) {
  const { id } = await change("correct", { event: event.id, action });
  toast(`Filed under “${action}”. Train again to learn from it.`, {
    undo: () => change("discard", { id }),
  });
}

function corrections(event, filedAs) {
  if (event.phase !== "ended") return [make("span.quiet", {}, "Still going on…")];
  const filed = filedAs && make("span.filed", {}, `Filed under “${filedAs}”`);
  if (!event.in_memory) return [filed || make("span.quiet", {}, "Too long ago to correct")];
  const { actions } = known.state.cameras.find(({ camera }) => camera === event.camera);
  const others = new Set([...known.folder.actions, ...actions]);
  others.delete(event.action);
  const button = (action, text) =>
    make(
      "button.small",
      { onclick: () => correct(event, action), disabled: action === filedAs },
      text,
    );
  const other = make("input", {
    placeholder: "another action",
    ariaLabel: "Another action",
    required: true,
  });
  const onsubmit = (submit) => (submit.preventDefault(), correct(event, other.value));
  return [
    filed || make("span.quiet", {}, "Wrong? It was"),
    button("none", "nothing"),
    ...[...others].map((action) => button(action, action)),
    make("form", { onsubmit }, other),
  ];
}

function card({ id, action, camera, began_at }) {
  const [about, board, fixes, script] = ["span.quiet", "div.storyboard", "div.row", "div"].map(
    (t) => make(t),
  );
  const why = make("details.quiet", {}, make("summary", {}, "Why"), script);
  const when = new Date(1000 * began_at).toLocaleTimeString();
  const shown = {};
  const isNew = (part, ...value) => shown[part] !== (shown[part] = JSON.stringify(value));

  async function illustrate(times) {
    const story = await get("storyboard", { event: id });
    const panels = await Promise.all(
      story.keyframes.map((keyframe, n) => panel(id, story, keyframe, n)),
    );
    if (shown.board !== JSON.stringify([times])) return;
    board.replaceChildren(...panels);
    script.replaceChildren(...story.script.map((line) => make("p", {}, line)));
  }

  function show(event) {
    const facts = [event.phase !== "ended" && event.phase, percent(event.confidence), when];
    write(about, [known.state.cameras.length > 1 && camera, ...facts].filter(Boolean).join(" · "));
    // A better chain may replace this one while it loads. The next round then draws that.
    if (isNew("board", event.keyframes))
      illustrate(event.keyframes).catch(() => delete shown.board);
    const filedAs = known.folder.examples.find((example) => example.id === event.filed)?.action;
    if (isNew("fixes", event.phase, event.in_memory, filedAs, known.folder.actions)) {
      fixes.replaceChildren(...corrections(event, filedAs));
    }
  }
  const head = make("div.row.spread", {}, make("h3", {}, action), about);
  return make("li.card", { show }, head, board, fixes, why);
}

on("state", () => {
  if (known.view !== "watch") return;
  // Otherwise a new event would push another's button under a pointer that is about to click.
  const held = performance.now() < heldUntil;
  const present = new Set([...events.children].map(({ key }) => key));
  const shown = known.state.events.filter(({ id }) => !held || present.has(id));
  list(events, shown, card, ({ id }) => id).forEach((each, i) => each.show(shown[i]));
  $("#held").hidden = shown.length === known.state.events.length;
  $("#no-events").hidden = shown.length > 0;
});

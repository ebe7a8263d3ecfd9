// The camera's picture, which Watch and Record share. No frame is sent while neither shows.

import { announce, known, on, picture, sentence } from "./api.js";
import { $, outline, paint, percent, sleep, write } from "./dom.js";

const NAMED_ABOVE = 0.5;
const stage = $("#live");

// `time` is the camera's own. `needed` keeps frames coming in a hidden tab.
export const live = { camera: null, time: -1, needed: false };

function show(frame) {
  const mirrored = $("#mirror").checked;
  const context = paint(stage.querySelector("canvas"), frame, mirrored);
  frame.bitmap.close();
  for (const { box, action, probability } of frame.regions) {
    const [x1, y1, x2, y2] = box;
    const shown = mirrored ? [frame.size[0] - x2, y1, frame.size[0] - x1, y2] : box;
    const named = known.view === "watch" && probability > NAMED_ABOVE;
    outline(
      context,
      shown,
      named ? "#3ddc84" : "#ffffffaa",
      named && `${action} ${percent(probability)}`,
    );
  }
  announce("frame", frame);
}

async function follow() {
  for (;;) {
    if (!live.camera || stage.hidden || (document.hidden && !live.needed)) {
      await sleep(0.1);
      continue;
    }
    const { camera, time } = live;
    const frame = await picture("live", { camera, after: time }).catch(() => sleep(1));
    if (frame && camera === live.camera) {
      live.time = frame.time;
      show(frame);
    }
  }
}

on("view", () => {
  const slot = $(`#${known.view} .live-slot`);
  stage.hidden = !slot;
  slot?.append(stage);
});

on("state", () => {
  const { camera, kind, state, reason } = known.camera;
  if (camera !== live.camera) {
    Object.assign(live, { camera, time: -1 });
    $("#mirror").checked = kind === "webcam";
    stage.querySelector("canvas").getContext("2d").reset();
  }
  $("#no-picture").hidden = state === "online";
  write($("#no-picture"), reason ? `No picture. ${sentence(reason)}` : "Waiting for the camera…");
});

follow();

// Choosing the view and the camera, and keeping the page up to date.

import { announce, get, known, on, readFolder } from "./api.js";
import { $, list, make, sleep, toast, write } from "./dom.js";
import "./examples.js";
import "./label.js";
import "./record.js";
import "./train.js";
import "./watch.js";

const VIEWS = ["watch", "record", "label", "train"];

function showView() {
  known.view = VIEWS.find((view) => location.hash === `#${view}`) ?? VIEWS[0];
  for (const view of VIEWS) {
    $(`#${view}`).hidden = view !== known.view;
    $(`nav [href="#${view}"]`).ariaCurrent = view === known.view ? "page" : null;
  }
  scrollTo(0, 0);
  announce("view");
  readFolder();
}

function showState() {
  const { cameras, folder } = known.state;
  const chooser = $("#camera");
  const options = list(
    chooser,
    cameras,
    (c) => make("option", { value: c.camera }),
    (c) => c.camera,
  );
  cameras.forEach(({ camera, state }, i) => {
    write(options[i], state === "online" ? camera : `${camera} (${state ?? "connecting"})`);
  });
  chooser.hidden = cameras.length === 1;
  const camera = (known.camera = cameras[chooser.selectedIndex]);
  $("#health").dataset.state = camera.overloaded ? "overloaded" : camera.state;
  write(
    $("#health"),
    [chooser.hidden && camera.camera, ...health(camera)].filter(Boolean).join(" · "),
  );
  document.querySelectorAll(".folder").forEach((element) => write(element, folder));
  announce("state");
}

function health({ state = "connecting", analysed_rate, latency, dropped, overloaded }) {
  if (state !== "online") return [state];
  return [
    overloaded ? "overloaded" : state,
    analysed_rate && `${Math.round(analysed_rate)} frames/s`,
    latency && `${Math.round(1000 * latency)} ms`,
    dropped && `${dropped} dropped`,
  ];
}

async function refresh() {
  let trouble = "";
  try {
    known.state = await get("state");
    showState();
  } catch (error) {
    trouble = error.message;
    $("#health").dataset.state = "stopped";
    write($("#health"), "no connection");
  }
  write($("#trouble"), (trouble ||= known.folderTrouble));
  $("#trouble").hidden = !trouble;
}

on("folder", () =>
  list($("#known-actions"), known.folder.actions, (value) => make("option", { value })),
);
$("#camera").onchange = showState;
addEventListener("hashchange", showView);
addEventListener("focus", readFolder); // it may have been changed in another program
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message, { bad: true });
});

await refresh();
showView();
for (;;) {
  await sleep(document.hidden ? 2 : 0.4);
  await refresh();
}

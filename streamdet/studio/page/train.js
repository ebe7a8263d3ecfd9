// Train: what there is to learn from, the progress, and the results in plain words.

import { known, on, post, sentence } from "./api.js";
import { $, count, list, make, write } from "./dom.js";

const [LEAST, GOOD] = [2, 5]; // examples of an action

function lesson([action, number]) {
  const advice =
    action === "none"
      ? !number && "Without any, expect false alarms."
      : (number < LEAST && "Too few: record more, or discard it.") ||
        (number < GOOD && `${GOOD} or more work better.`);
  const name = action === "none" ? "Nothing in particular" : action;
  const head = make("th", { scope: "row" }, name, advice && make("p.warning", {}, advice));
  return make("tr", {}, head, make("td.figure", {}, count(number, "example")));
}

// As the shell of the studio's system wants it.
function inFolder(name) {
  const path = known.state.folder + name;
  if (!path.startsWith("/")) return `"${path}"`;
  return /^[\w/.-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

function verdict({ action, found, total, good, words }) {
  const head = make(
    "div.row.spread",
    {},
    make("h3", {}, action),
    make("span", {}, `${found} of ${total} detected`),
  );
  return make(good ? "li.good" : "li", {}, head, ...words.map((line) => make("p", {}, line)));
}

function showLessons() {
  const { actions, examples, boxes } = known.folder;
  const counted = (action) => [
    action,
    examples.filter((example) => example.action === action).length,
  ];
  list($("#lessons"), actions.length ? [...actions, "none"].map(counted) : [], lesson);
  $("#nothing").hidden = actions.length > 0;
  const drawn = boxes.length ? ` --boxes ${inFolder("/boxes.csv")}` : "";
  write($("#command"), `streamdet train ${inFolder("")}${drawn} -o model.npz`);
  write($("#running"), `streamdet run SOURCE --model ${inFolder("/studio.npz")}`);
}

function showTargets() {
  const { cameras } = known.state;
  const target = ({ camera }) =>
    make(
      "label.inline",
      {},
      make("input", { type: "checkbox", value: camera, checked: camera === known.camera.camera }),
      camera,
    );
  list($("#targets div"), cameras, target, ({ camera }) =>
    JSON.stringify([camera, known.camera.camera]),
  );
  $("#targets").hidden = cameras.length === 1;
}

function showJob(job) {
  const running = job?.state === "running";
  $("#start-training").disabled = !known.folder.actions.length || (running && !job.actions);
  $("#cancel").hidden = !running;
  $("#outcome").hidden = !job;
  if (!job) return;
  write($("#cancel"), job.actions ? "Skip the check" : "Cancel");
  write($("#outcome h2"), running && !job.actions ? "Training" : "How it went");
  $("#went-live").hidden = $("#using").hidden = !job.actions;
  $("#working").hidden = !running;
  const stage = job.actions ? "Checking it on examples that are set aside in turn" : job.stage;
  write($("#stage-name"), `${stage}… ${Math.round(job.seconds)} s`);
  if (job.done) $("#working progress").value = job.done / job.total;
  else $("#working progress").removeAttribute("value");

  const kept = job.actions ? "The model was not checked." : "The model that was running still is.";
  const ending = {
    cancelled: `Cancelled. ${kept}`,
    failed: `${sentence(job.error ?? "failed")} ${kept}`,
  }[job.state];
  write($("#ended"), ending ?? "");
  $("#ended").hidden = !ending;
  const { actions = [], advice = [] } = job.results ?? {};
  $("#results").hidden = !actions.length;
  list($("#verdicts"), actions, verdict);
  list($("#advice"), [...job.notes.map(sentence), ...advice], (line) => make("li", {}, line));
}

function show() {
  if (!known.state) return;
  showLessons();
  showTargets();
  showJob(known.state.jobs.train);
}

on("state", show);
on("folder", show);
$("#cancel").onclick = () => post("cancel", { job: "train" });
$("#start-training").onclick = async () => {
  const camera = [...$("#targets").querySelectorAll(":checked")].map(({ value }) => value);
  if (!camera.length) throw new Error("Tick a camera to use the new model on.");
  await post("train", { camera });
};

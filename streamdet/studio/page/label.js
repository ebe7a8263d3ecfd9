// Label: opening a recording, and having its segments found.

import { change, get, known, on, post, sentence } from "./api.js";
import { drawBoxesOn } from "./boxes.js";
import { $, list, make, toast, write } from "./dom.js";
import { Player } from "./player.js";
import { Segments } from "./segments.js";

const LARGEST_UPLOAD = 2 ** 31;
const chooser = $("#recording");
const player = new Player($("#label-player"));
const segments = new Segments(player);
let search = null; // the job whose segments are awaited, and its video
drawBoxesOn(player);

const isRecording = () => known.folder.recordings.includes(player.video);

async function open(video) {
  chooser.value = video;
  showOpen(true);
  segments.clear();
  write($("#found"), "");
  const opening = player.open(video);
  $("#segment-side").hidden = !isRecording();
  $("#drawing").open ||= !isRecording();
  await opening;
  segments.show();
  if (isRecording() && !(await showFound(video))) await find();
}

async function showFound(video) {
  const { segments: found } = await get("segments", { video });
  if (found && video === player.video) {
    segments.begin(found);
    $("#find").hidden = true;
    write(
      $("#found"),
      found.length ? "The most promising come first." : "Nothing stands out. Mark spans yourself.",
    );
  }
  return found;
}

async function find() {
  const { video } = player;
  search = { video, ...(await post("propose", { video, camera: known.camera.camera })) };
  write($("#found"), "Looking for moments worth a look…");
}

on("state", async () => {
  const job = known.state.jobs.propose;
  $("#finding").hidden = job?.state !== "running";
  if (job?.total) $("#finding progress").value = job.done / job.total;
  else $("#finding progress").removeAttribute("value");
  if (job?.state === "running") $("#find").hidden = true;
  if (!job || job.state === "running" || job.id !== search?.job) return;
  const { video } = search;
  search = null;
  if (video !== player.video) return;
  if (!(await showFound(video))) {
    write($("#found"), job.error ? sentence(job.error) : "The search was cancelled.");
    $("#find").hidden = false;
  }
  if (job.notes.length) toast(job.notes.map(sentence).join(" "), { bad: true });
});

on("folder", () => {
  const { recordings, examples } = known.folder;
  const clips = [...new Set(examples.map(({ video }) => video))].filter(
    (v) => !recordings.includes(v),
  );
  const groups = [
    ["Recordings", recordings],
    ["Takes, to draw boxes on", clips],
  ].filter(([, v]) => v.length);
  const option = (value) => make("option", { value }, value);
  const group = ([label, videos]) =>
    videos
      ? make("optgroup", { label }, ...videos.map(option))
      : make("option", { value: "", hidden: true }, label);
  list(chooser, [["Choose a video"], ...groups], group);
  const isOpen = [...recordings, ...clips].includes(player.video);
  chooser.value = isOpen ? player.video : "";
  chooser.hidden = !groups.length;
  showOpen(isOpen);
  if (!isOpen && recordings.length && known.view === "label") open(recordings[0]);
});

function showOpen(isOpen) {
  $("#no-recordings").hidden = isOpen;
  $("#label").classList.toggle("empty", !isOpen);
}

on("view", () => player.pause());
chooser.onchange = () => (chooser.blur(), open(chooser.value)); // so that the keys work at once
$("#find").onclick = find;
$("#stop-finding").onclick = () => post("cancel", { job: "propose" });
$("#add-recording").onclick = () => $("#upload").click();
$("#upload").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file.size >= LARGEST_UPLOAD)
    throw new Error("That file is over 2 GB. Move it into the folder yourself.");
  toast(`Copying ${file.name} into the folder…`);
  const { video } = await change("recording", { name: file.name }, file);
  toast(`Added ${video}.`);
  if (video !== player.video) await open(video);
};

// The folder's examples, by action, to replay or discard.

import { address, change, known, on } from "./api.js";
import { $, clock, count, list, make, toast, write } from "./dom.js";
import { Player } from "./player.js";

const player = new Player($("#replay-player"));
$("#replay").onclose = () => player.pause();

export async function discard(id) {
  await change("discard", { id });
  toast("Discarded. It is kept in the hidden folder .discarded.", { undo: () => change("undo") });
}

async function replay({ action, video, start, end }) {
  await player.open(video, start ?? 0);
  write($("#replay-title"), `${action}: ${video.split("/").pop()}`);
  $("#replay").showModal();
  player.play(start ?? 0, end ?? Infinity);
}

function tile(example) {
  const { id, video, start, end } = example;
  const name = video.split("/").pop() + (end === null ? "" : ` at ${clock(start ?? 0)}`);
  const time = end === null ? (start ?? 0) + 1 : ((start ?? 0) + end) / 2;
  const image = make("img", { loading: "lazy", alt: name, src: address("frame", { video, time }) });
  const play = make(
    "button.small",
    { onclick: () => replay(example), ariaLabel: `Replay ${name}` },
    "Replay",
  );
  const drop = make(
    "button.small",
    { onclick: () => discard(id), ariaLabel: `Discard ${name}` },
    "Discard",
  );
  image.onclick = play.onclick;
  return make("li", { title: name }, image, make("div.row", {}, play, drop));
}

function shelf(action) {
  const title = make("h3", {}, action === "none" ? "Nothing in particular" : action);
  return make("section.card", {}, make("div.row", {}, title, make("span.quiet")), make("ul.tiles"));
}

on("folder", () => {
  const of = (action) => known.folder.examples.filter((example) => example.action === action);
  const actions = [...known.folder.actions, "none"].filter((action) => of(action).length);
  list($("#examples"), actions, shelf).forEach((section, i) => {
    write(section.querySelector(".quiet"), count(of(actions[i]).length, "example"));
    list(section.querySelector("ul"), of(actions[i]), tile);
  });
});

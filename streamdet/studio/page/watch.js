// Watch: each action's probability, and its keyframes lighting up as the chain advances.

import { known, on } from "./api.js";
import { $, list, make, percent, write } from "./dom.js";
import "./events.js";
import "./live.js";

function meter({ action, keyframes }) {
  const lights = Array.from({ length: keyframes }, () => make("i"));
  const chain = make("span.chain", { role: "img", title: "Keyframes seen" }, ...lights);
  const bar = make("progress", { value: 0, ariaLabel: action });
  const figure = make("span.figure");
  const show = ({ probability, seen } = { probability: 0, seen: 0 }) => {
    bar.value = probability;
    write(figure, percent(probability));
    chain.ariaLabel = `${seen} of ${keyframes} keyframes seen`;
    lights.forEach((light, n) => light.classList.toggle("lit", n < seen));
  };
  show();
  return make("li", { action, show }, make("span", {}, action), bar, figure, chain);
}

on("state", () => {
  const { actions, keyframes, model, state } = known.camera;
  const meters = list(
    $("#meters"),
    actions.map((action) => ({ action, keyframes })),
    meter,
  );
  if (state !== "online") meters.forEach((row) => row.show());
  write($("#model"), `Model: ${model}`);
});

on("frame", ({ actions }) => {
  const found = new Map(Object.entries(actions));
  for (const row of $("#meters").children) row.show(found.get(row.action));
});

on("folder", () => ($("#invitation").hidden = known.folder.actions.length > 0));

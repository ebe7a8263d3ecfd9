// Showing a recording's segments: as a list, as marks in time, and the current one's fields.

import { known } from "./api.js";
import { $, clock, list, make, percent } from "./dom.js";
import { discard } from "./examples.js";

export function drawSegments(items, current, duration, { select, name }) {
  function row({ id, action, score, start, end }, i) {
    const tag = action
      ? make("strong", {}, action)
      : make("span.quiet", {}, score ? `score ${percent(score)}` : "new");
    const pick = make(
      "button.entry",
      { onclick: () => select(i) },
      `${clock(start)} – ${clock(end)}`,
      tag,
    );
    const ariaLabel = `Remove the label at ${clock(start)}`;
    return make(
      "li",
      {},
      pick,
      id && make("button.small", { onclick: () => discard(id), ariaLabel }, "Remove"),
    );
  }

  function mark(item, i) {
    const element = make("i", { onclick: () => select(i) });
    element.classList.toggle("named", Boolean(item.action) && item.action !== "none");
    element.classList.toggle("current", item === current);
    if (item.score) element.style.setProperty("--score", 0.1 + 0.6 * item.score ** 2);
    element.style.left = `${(100 * item.start) / duration}%`;
    element.style.width = `${(100 * (item.end - item.start)) / duration}%`;
    return element;
  }

  const choice = ([action, key]) =>
    make("button", { onclick: () => name(action) }, action, key && make("kbd", {}, key));
  const choices = [
    ...known.folder.actions.map((action, i) => [action, i < 9 && `${i + 1}`]),
    ["none", "0"],
  ];

  const rows = list(
    $("#segments"),
    items.map((item, i) => ({ ...item, i })),
    row,
  );
  rows.forEach((each, i) => (each.ariaCurrent = items[i] === current ? "true" : null));
  $("#timeline").replaceChildren(...items.map(mark));
  for (const edge of ["start", "end"]) $(`#${edge}`).value = current?.[edge] ?? "";
  list($("#choices"), choices, choice).forEach(
    (button, i) => (button.ariaPressed = choices[i][0] === current?.action),
  );
}

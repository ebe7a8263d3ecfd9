// Stepping through a recording's segments, adjusting their ends, and saying what each shows.

import { change, known, on } from "./api.js";
import { $ } from "./dom.js";
import { discard } from "./examples.js";
import { drawSegments } from "./timeline.js";

const NEW_LENGTH = 2;
const round = (seconds) => Math.round(100 * seconds) / 100;
const length = ({ start, end }) => end - start;
const covers = (a, b) =>
  Math.min(a.end, b.end) - Math.max(a.start, b.start) > Math.max(length(a), length(b)) / 2;

export class Segments {
  #player;
  #items = []; // {start, end}, with a score if proposed, and an id and action once labelled
  #current = null;
  #tabbedTo = null; // Space presses a button reached by Tab, and otherwise plays
  #busy = Promise.resolve();

  constructor(player) {
    this.#player = player;
    on("folder", () => this.show());
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", ({ key, target }) => key === "Tab" && (this.#tabbedTo = target));
    for (const edge of ["start", "end"]) {
      $(`#${edge}`).onchange = ({ target }) =>
        this.#queue(() => this.#move(edge, target.valueAsNumber, true));
      $(`#${edge}-here`).onclick = () => this.#queue(() => this.#move(edge, player.time));
    }
    $("#new-segment").onclick = () => this.#queue(() => this.#add());
    $("#new-action").onsubmit = (event) => {
      event.preventDefault();
      const input = event.target.elements.title;
      this.#queue(async () => {
        await this.#name(input.value);
        input.value = "";
        input.blur(); // so that the keys work again
      });
    };
  }

  clear() {
    [this.#items, this.#current] = [[], null];
    this.#draw();
  }

  // Proposals come a while after the video is opened, and must not disturb work that has begun.
  begin(proposed) {
    const fresh = proposed.map(({ start, end, score }) => ({
      start: round(start),
      end: round(end),
      score,
    }));
    this.#items = [...fresh, ...this.#items.filter((item) => item === this.#current)];
    this.show();
    if (!this.#current) this.#select(this.#items.find(({ id }) => !id));
  }

  // Each label takes the place of the segment that it was made from.
  show() {
    const { video, duration, frame } = this.#player;
    if (!frame) return;
    const labels = known.folder.examples.filter((example) => example.video === video);
    for (const item of this.#items)
      if (!labels.some(({ id }) => id === item.id)) item.id = item.action = null;
    for (const { id, action, start, end } of labels) {
      const label = { id, action, start: start ?? 0, end: end ?? round(duration) };
      const isFor = (item) => !item.id && covers(item, label);
      const item =
        this.#items.find((each) => each.id === id) ??
        [this.#current ?? [], ...this.#items].flat().find(isFor);
      if (item) Object.assign(item, label);
      else this.#items.push(label);
    }
    this.#draw();
  }

  #draw() {
    drawSegments(this.#items, this.#current, this.#player.duration, {
      select: (i) => this.#select(this.#items[i]),
      name: (action) => this.#queue(() => this.#name(action)),
    });
  }

  #select(item, play = true) {
    if (!item) return;
    this.#current = item;
    this.#draw();
    const [all, row] = [$("#segments"), $("#segments [aria-current]")];
    all.scrollTop = row.offsetTop - all.clientHeight / 2;
    if (play && known.view === "label") this.#player.play(item.start, item.end);
  }

  #add() {
    const { time, duration } = this.#player;
    const start = Math.max(0, Math.min(time, duration - 0.5));
    this.#items.push({ start: round(start), end: round(Math.min(start + NEW_LENGTH, duration)) });
    this.#select(this.#items.at(-1), false);
  }

  async #move(edge, time, look) {
    if (!this.#current) this.#add();
    const [item, { duration }] = [this.#current, this.#player];
    const span = {
      start: item.start,
      end: item.end,
      [edge]: round(Math.max(0, Math.min(time, duration))),
    };
    if (edge === "start" && length(span) <= 0 && !item.id)
      span.end = round(Math.min(span.start + NEW_LENGTH, duration));
    try {
      if (!(length(span) > 0))
        throw new Error("The end must come after the start. For another span, press N.");
      Object.assign(item, span);
      if (item.id) await this.#save(item);
    } finally {
      this.show();
    }
    if (look) await this.#player.seek(span[edge]);
  }

  #save({ id, action, start, end }) {
    return change("label", { video: this.#player.video, id, action, start, end });
  }

  async #name(action) {
    if (!this.#current) throw new Error("Choose a segment first, or press N to begin one here.");
    const place = this.#items.indexOf(this.#current);
    await this.#save({ ...this.#current, action });
    this.#select(this.#items.slice(place + 1).find(({ id }) => !id));
  }

  // Keys can come faster than labels are saved, and each must act on the segment it was meant for.
  #queue(step) {
    const done = this.#busy.then(step);
    this.#busy = done.catch(() => {});
    return done.then(() => {});
  }

  #press(event) {
    const { key, target, shiftKey } = event;
    const tabbedTo = key === " " && target === this.#tabbedTo && target.matches("button, summary");
    const isTyping = tabbedTo || target.matches("input:not([type=range]), select");
    if (
      known.view !== "label" ||
      !this.#player.frame ||
      isTyping ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey
    )
      return;
    const player = this.#player;
    const name = key === "Backspace" ? "delete" : key.toLowerCase(); // as a Mac calls it
    const step = (by) =>
      this.#select(this.#items[Math.max(0, this.#items.indexOf(this.#current) + by)]);
    const nudge = (by) => void player.seek(player.time + (shiftKey ? by : by / 10));
    const action = key === "0" ? "none" : /^[1-9]$/.test(key) && known.folder.actions[key - 1];
    const playing = {
      " ": () => void player.toggle(),
      arrowleft: () => nudge(-1),
      arrowright: () => nudge(1),
    };
    const labelling = {
      j: () => step(1),
      k: () => step(-1),
      i: () => this.#move("start", player.time),
      o: () => this.#move("end", player.time),
      n: () => this.#add(),
      delete: () => this.#current?.id && discard(this.#current.id),
      ...(action && { [key]: () => this.#name(action) }),
    };
    const order = { ...playing, ...(!$("#segment-side").hidden && labelling) }[name];
    if (!order) return;
    event.preventDefault();
    this.#queue(order);
  }
}

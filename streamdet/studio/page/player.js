// Plays and scrubs a video of the folder, a frame at a time, whatever its codec.

import { get, picture } from "./api.js";
import { clock, make, paint, sleep, write } from "./dom.js";

export class Player {
  video = null;
  frame = null;
  time = 0;
  duration = 0;
  onpaint = () => {};
  #playing = null;
  #loading = null;

  constructor(parent) {
    this.canvas = make("canvas", {
      width: 640,
      height: 480,
      role: "img",
      ariaLabel: "The recording",
    });
    this.button = make("button.play", { onclick: () => this.toggle() }, "Play");
    this.slider = make("input", { type: "range", min: 0, step: "any", ariaLabel: "Time" });
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    this.clock = make("span.figure");
    const controls = make("div.row.controls", {}, this.button, this.slider, this.clock);
    parent.append(make("div.stage", {}, this.canvas), controls);
  }

  async open(video, time = 0) {
    this.pause();
    this.canvas.getContext("2d").reset();
    Object.assign(this, { video, frame: null });
    const { seconds } = await get("length", { video });
    if (video !== this.video) return;
    this.duration = seconds;
    await this.#show(time);
  }

  seek(time) {
    this.pause();
    return this.#show(time);
  }

  pause() {
    this.#playing = null;
    write(this.button, "Play");
  }

  toggle() {
    if (this.#playing) return this.pause();
    return this.play(this.time < this.duration - 0.1 ? this.time : 0);
  }

  // At the video's own pace. If frames come too slowly, it passes over some, and then slows down.
  async play(start, end = Infinity) {
    const mine = (this.#playing = {});
    write(this.button, "Pause");
    try {
      for (let time = start; this.#playing === mine;) {
        const began = performance.now();
        await Promise.all([this.#show(Math.min(time, end)), sleep(1 / 25)]);
        if (time >= Math.min(end, this.duration)) break;
        time += Math.min(0.25, (performance.now() - began) / 1000);
      }
    } finally {
      if (this.#playing === mine) this.pause();
    }
  }

  repaint() {
    if (this.frame) this.onpaint(paint(this.canvas, this.frame));
  }

  // One request at a time, always for the time that was wanted last.
  #show(time) {
    this.time = Math.max(0, Math.min(time, this.duration));
    return (this.#loading ??= this.#load().finally(() => (this.#loading = null)));
  }

  async #load() {
    for (let video, time; video !== this.video || time !== this.time;) {
      ({ video, time } = this);
      const frame = await picture("frame", { video, time });
      if (video !== this.video) continue;
      this.frame?.bitmap.close();
      this.frame = frame;
      Object.assign(this.slider, {
        max: this.duration,
        value: this.time,
        ariaValueText: clock(this.time),
      });
      write(this.clock, `${clock(this.time)} / ${clock(this.duration)}`);
      this.repaint();
    }
  }
}

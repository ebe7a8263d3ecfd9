// Record: countdowns and cues. A take is only saved once it is over, from the camera's ring.

import { change, get, known, on } from "./api.js";
import { $, count, sleep, toast, write } from "./dom.js";
import { live } from "./live.js";

const STEP_BACK = 2; // more seconds before the first take, to get from the keyboard into view
const IDLE_PIECE = 10; // seconds in each file of doing nothing
const MOST_FAILURES = 3;
const form = $("#recorder");
const field = (name) => form.elements[name];
let session = null; // an AbortController while recording
let sound;

function beep(pitch) {
  sound ??= new AudioContext();
  const [tone, volume] = [
    new OscillatorNode(sound, { frequency: pitch }),
    new GainNode(sound, { gain: 0.1 }),
  ];
  tone.connect(volume).connect(sound.destination);
  tone.start();
  tone.stop(sound.currentTime + 0.12);
}

function cue(caption, word, share) {
  const [small, large, bar] = $("#cue").children;
  write(small, caption);
  write(large, word);
  bar.value = share ?? 0;
  $("#cue").dataset.phase = share === undefined ? "waiting" : "recording";
}

// By the camera's clock, so that the span is just the footage that was on the screen.
async function pass(seconds, show) {
  const start = live.time;
  while (live.time < start + seconds) {
    show(live.time - start);
    await sleep(0.03);
    session.signal.throwIfAborted();
    if (known.camera.state !== "online" || $("#health").dataset.state === "stopped") {
      throw new Error("The camera's picture broke off. Finished takes are saved.");
    }
  }
  return { camera: live.camera, start, end: live.time };
}

const countDown = (caption, seconds) =>
  pass(seconds, (done) => cue(caption, `${Math.ceil(seconds - done)}`));

async function recordTakes(action) {
  const [takes, seconds, countdown] = ["takes", "seconds", "countdown"].map(
    (n) => field(n).valueAsNumber,
  );
  for (let take = 1, failures = 0; take <= takes;) {
    const caption = `${action}: take ${take} of ${takes}${failures ? ", again" : ""}`;
    await countDown(caption, countdown + (take === 1 && !failures ? STEP_BACK : 0));
    beep(880);
    const span = await pass(seconds, (done) => cue(caption, "Go", done / seconds));
    beep(440);
    cue(caption, "Rest");
    try {
      const { cut_off } = await change("take", { action, ...span });
      if (cut_off)
        toast(
          `You were still moving when take ${take} ended. Replay it; you may need more seconds.`,
        );
      [take, failures] = [take + 1, 0];
    } catch (error) {
      if (++failures === MOST_FAILURES) throw error;
      toast(error.message, { bad: true });
    }
  }
}

async function recordIdling() {
  const seconds = field("idleSeconds").valueAsNumber;
  const pieces = Math.ceil(seconds / IDLE_PIECE);
  await countDown(
    "Next: move about as usual, but do none of your actions",
    field("countdown").valueAsNumber + 1,
  );
  beep(660);
  for (let piece = 0; piece < pieces; piece++) {
    const span = await pass(seconds / pieces, (done) => {
      done += (piece * seconds) / pieces;
      cue(
        `${count(Math.ceil(seconds - done), "second")} left`,
        "Do nothing in particular",
        done / seconds,
      );
    });
    await change("take", { action: "none", ...span });
  }
  beep(440);
  field("idle").checked = false; // once serves all actions
}

function showRecording(recording) {
  live.needed = $("#plan").disabled = $("#camera").disabled = recording;
  $("#cue").hidden = !recording;
  (recording ? $("#stop") : field("title")).focus({ preventScroll: true });
}

async function record(steps) {
  if (session) return;
  if (known.camera?.state !== "online" || live.time < 0)
    throw new Error("The camera has no picture to record yet.");
  session = new AbortController();
  $("#recorded").hidden = true;
  showRecording(true);
  $("#live").scrollIntoView({ block: "nearest" });
  try {
    await steps();
    $("#recorded").hidden = false;
  } catch (error) {
    if (error.name !== "AbortError") throw error;
    toast("Stopped. Finished takes are saved.");
  } finally {
    session = null;
    showRecording(false);
  }
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { action } = await get("action", { action: field("title").value });
  await record(async () => {
    await recordTakes(action);
    field("title").value = "";
    if (field("idle").checked) await recordIdling();
  });
};
$("#only-idle").onclick = () => field("idleSeconds").reportValidity() && record(recordIdling);
$("#stop").onclick = () => session?.abort();
addEventListener("keydown", ({ key }) => key === "Escape" && session?.abort());
on("view", () => session?.abort());

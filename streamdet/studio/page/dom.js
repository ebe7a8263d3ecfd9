// Small helpers. Text only ever enters the page as text nodes.

export const $ = (selector) => document.querySelector(selector);
export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const clock = (seconds) => {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
};

// make("button.primary", { onclick }, "Save")
export function make(what, properties = {}, ...children) {
  const [tag, ...classes] = what.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

// Leaves unchanged text alone, so that it can be selected and is not read out again.
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// One child for each item. Those whose key is unchanged stay, with their focus and pictures.
export function list(parent, items, build, keyOf = JSON.stringify) {
  const keys = items.map((item) => keyOf(item));
  for (const child of [...parent.children]) if (!keys.includes(child.key)) child.remove();
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  return items.map((item, i) => {
    const child = old.get(keys[i]) ?? Object.assign(build(item, i), { key: keys[i] });
    old.delete(keys[i]);
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
    return child;
  });
}

let fading;
export function toast(text, { bad = false, undo } = {}) {
  const clear = () => $("#toast").replaceChildren();
  const button = (name, then) => make("button", { onclick: () => (clear(), then?.()) }, name);
  const extra = undo ? button("Undo", undo) : bad && button("Close");
  $("#toast").replaceChildren(make(bad ? "p.bad" : "p", {}, make("span", {}, text), extra));
  clearTimeout(fading);
  fading = setTimeout(clear, bad || undo ? 15000 : 6000);
}

// A labelled box on a canvas whose units are the source's pixels.
export function outline(context, [x1, y1, x2, y2], colour, text) {
  const unit =
    context.canvas.width / (context.canvas.clientWidth || 160) / context.getTransform().a;
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 2 * unit;
  context.strokeRect(x1, y1, x2 - x1, y2 - y1);
  if (!text) return;
  context.font = `600 ${14 * unit}px system-ui, sans-serif`;
  const top = Math.max(0, y1 - 22 * unit);
  context.fillRect(x1 - unit, top, context.measureText(text).width + 14 * unit, 22 * unit);
  context.fillStyle = "#08130d";
  context.fillText(text, x1 + 6 * unit, top + 16 * unit);
}

// Shows a frame, and returns the context in the source's pixels.
export function paint(canvas, { bitmap, size }, mirrored = false) {
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  const context = canvas.getContext("2d");
  context.setTransform(mirrored ? -1 : 1, 0, 0, 1, mirrored ? canvas.width : 0, 0);
  context.drawImage(bitmap, 0, 0);
  context.setTransform(canvas.width / size[0], 0, 0, canvas.height / size[1], 0, 0);
  return context;
}

// Requests to the studio, and what the page knows of it.

const token = new URLSearchParams(location.search).get("token");

export function address(name, args = {}) {
  const query = new URLSearchParams({ token });
  for (const [key, value] of Object.entries(args)) {
    for (const each of [value ?? []].flat()) query.append(key, each);
  }
  return `/api/${name}?${query}`;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

async function request(name, args, options) {
  const response = await fetch(address(name, args), options).catch(() => {
    throw new Error(
      "The studio is not running. Start it again, and open the address that it prints.",
    );
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(sentence(error));
}

export const get = async (name, args) => (await request(name, args)).json();

// With keepalive, a finished take is saved even if the tab closes that instant.
export const post = async (name, args, body) =>
  (await request(name, args, { method: "POST", body, keepalive: !body })).json();

// A frame with what is known about it, or null if there is no new one.
export async function picture(name, args) {
  const response = await request(name, args);
  if (response.status === 204) return null;
  const bitmap = await createImageBitmap(await response.blob());
  return { bitmap, ...JSON.parse(response.headers.get("X-About")) };
}

export const known = {
  view: null,
  camera: null, // the health of the chosen one
  state: null,
  folder: { actions: [], examples: [], recordings: [], boxes: [] },
  folderTrouble: "",
};

const changes = new EventTarget();
export const on = (what, listener) =>
  changes.addEventListener(what, ({ detail }) => listener(detail));
export const announce = (what, detail) => changes.dispatchEvent(new CustomEvent(what, { detail }));

let reading = Promise.resolve(); // one at a time, so that the last answer is the newest
export function readFolder() {
  return (reading = reading.then(async () => {
    try {
      const folder = await get("folder");
      // A new action goes last, so that the others keep their number keys.
      const old = known.folder.actions.filter((action) => folder.actions.includes(action));
      folder.actions = [...new Set([...old, ...folder.actions])];
      Object.assign(known, { folder, folderTrouble: "" });
    } catch (error) {
      known.folderTrouble = error.message;
    }
    announce("folder");
  }));
}

// Changes the folder, and returns once the page shows the change.
export async function change(name, args, body) {
  const answer = await post(name, args, body);
  await readFolder();
  return answer;
}

// Changes to the labels. They show at once, and count as saved when the server has them on disk.

import { ask, pause, Refusal, remark } from "./server.js";
import { changed, state } from "./state.js";

const waiting = /** @type {{path: string, body: unknown, change?: Change}[]} */ ([]);
export const past = /** @type {Change[]} */ ([]);
export const future = /** @type {Change[]} */ ([]);

/** The server leaves out what is usual, and orders the keys its own way. @param {any} entry */
const keyOf = (entry) =>
  Array.isArray(entry)
    ? `${entry}`
    : `${entry.label}|${entry.point}|${entry.box}|${entry.degrees ?? 0}|${entry.outline}`;

/** @param {Change} change */
function show({ image, add, remove }) {
  if (image !== state.image) return;
  for (const kind of /** @type {const} */ (["marks", "done", "rejected"])) {
    const [added, removed] = [add[kind] ?? [], remove[kind] ?? []];
    if (!added.length && !removed.length) continue;
    const gone = new Set([...removed, ...added].map(keyOf));
    state.entries[kind] = /** @type {any} */ ([
      ...state.entries[kind].filter((each) => !gone.has(keyOf(each))),
      ...added,
    ]);
  }
  if (state.selected && !state.entries.marks.includes(state.selected)) state.selected = null;
}

/** Take the labels from the server, as another tab may have changed them. */
export async function reload() {
  const image = state.image;
  const { revision, classes, states, entries } = await ask(`images/${image}`);
  if (image !== state.image || revision < state.revision) return;
  const selected = state.selected && keyOf(state.selected);
  Object.assign(state, { revision, classes, states, entries });
  for (const { change } of waiting) if (change) show(change);
  state.selected = (selected && state.entries.marks.find((mark) => keyOf(mark) === selected)) || null;
  changed();
}

/** @param {(typeof waiting)[number]} request */
async function send(request) {
  state.unsaved = waiting.push(request);
  changed();
  if (waiting.length > 1) return;
  while (waiting.length) {
    try {
      state.revision = await ask(waiting[0].path, waiting[0].body);
    } catch (error) {
      if (error instanceof Refusal && error.mayPass) {
        state.fault = `Not saved. ${error.message} This tab keeps trying.`;
        changed();
        await pause(1500);
        continue;
      }
      remark(error);
    }
    waiting.shift();
    Object.assign(state, { unsaved: waiting.length, fault: "" });
  }
  await reload().catch(remark);
}

/** @param {Change} change */
function apply(change) {
  show(change);
  send({ path: `images/${change.image}`, body: change, change });
}

/** @param {Partial<Entries>} add @param {Partial<Entries>} remove */
export function edit(add, remove = {}) {
  past.push({ image: state.image, add, remove });
  future.length = 0;
  apply(past[past.length - 1]);
}

/** Undo or redo. Gives the image that it was in. @param {Change[]} from @param {Change[]} to */
export function reverse(from, to) {
  const last = from.pop();
  if (!last) return state.image;
  to.push({ image: last.image, add: last.remove, remove: last.add });
  apply(to[to.length - 1]);
  return last.image;
}

/** @param {{name: string, renamed?: string, size?: number}} change */
export function changeClass(change) {
  if (change.renamed) past.length = future.length = 0; // They hold the old name.
  const own = state.classes.find(({ name }) => name === change.name);
  if (!own) state.classes.push({ name: change.name, marks: 0, size: change.size ?? null });
  else if (change.size) own.size = change.size;
  send({ path: "classes", body: change });
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());

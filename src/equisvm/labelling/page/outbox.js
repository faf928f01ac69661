// Changes go to the server in their order. Each waits here until the server has it on disk.

import { ask, pause, Refusal, readStatus, remark } from "./server.js";
import { changed, state } from "./state.js";

/** @typedef {{name: string, image?: string}} Undoable The server knows how to undo a change by its name. */

const waiting = /** @type {{path: string, body: unknown, end: (isSaved: boolean) => void}[]} */ ([]);
export const past = /** @type {Undoable[]} */ ([]);
export const future = /** @type {Undoable[]} */ ([]);

/** Gives whether it was saved. @param {string} path @param {unknown} body @returns {Promise<boolean>} */
export function send(path, body) {
  return new Promise((end) => {
    state.edits += 1;
    state.remark = "";
    state.unsaved = waiting.push({ path, body, end });
    changed();
    if (waiting.length === 1) deliver();
  });
}

async function deliver() {
  while (waiting.length) {
    const { path, body, end } = waiting[0];
    const error = await ask(path, body).then(
      () => null,
      (fault) => fault,
    );
    if (error instanceof Refusal && error.mayPass) {
      state.fault = `Not saved. ${error.message} This tab keeps trying.`;
      changed();
      await pause(1000);
      continue;
    }
    if (error) remark(error);
    if (waiting.length === 1) await readStatus().catch(() => null);
    waiting.shift();
    Object.assign(state, { unsaved: waiting.length, fault: "" });
    end(!error);
    changed();
  }
}

/** @param {Undoable[]} history @param {string} path @param {unknown} body @param {string} [image] */
async function sendInto(history, path, body, image) {
  const entry = { name: crypto.randomUUID(), image };
  history.push(entry);
  const isSaved = await send(`${path}?edit=${entry.name}`, body);
  if (!isSaved && history.includes(entry)) history.splice(history.indexOf(entry), 1);
  return isSaved;
}

/** @param {string} path @param {unknown} body @param {string} [image] where it shows */
export function sendUndoable(path, body, image) {
  future.length = 0;
  return sendInto(past, path, body, image);
}

/** Undo or redo. Gives the image in which that shows. @param {Undoable[]} from @param {Undoable[]} to */
export function reverse(from, to) {
  const last = from.pop();
  if (last) sendInto(to, `undo/${last.name}`, {}, last.image);
  return last?.image;
}

/** @param {Partial<Settings>} settings */
export const setSettings = (settings) => send("settings", settings);

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());

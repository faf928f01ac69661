// Talking to the server.

import { changed, state } from "./state.js";

export const STOPPED = "The server does not answer. Start equisvm label again, and this tab goes on.";
const REPLACED = "The server has another address now. Open the one that equisvm label printed.";

export class Refusal extends Error {
  /** @param {string} message @param {boolean} mayPass whether the same request may work later */
  constructor(message, mayPass) {
    super(message);
    this.mayPass = mayPass;
  }
}

/** @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function ask(path, body) {
  const isFile = body instanceof File;
  const post = {
    method: "POST",
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  };
  const response = await fetch(path, body === undefined ? {} : post).catch(() => null);
  if (!response || response.status === 403) throw new Refusal(response ? REPLACED : STOPPED, true);
  const answer = await response.json().catch(() => ({ detail: "A fault of the program. See the terminal." }));
  if (!response.ok) throw new Refusal(answer.detail, response.status === 507);
  return answer;
}

export async function readStatus() {
  const [before, status] = [state.status, await ask("status")];
  state.status = status;
  if (JSON.stringify(before) !== JSON.stringify(status)) changed();
}

const followers = /** @type {(() => boolean)[]} */ ([]);

/** Whether the page has yet to catch up with the server. */
export const isBehind = () => state.unsaved > 0 || followers.some((isStale) => isStale());

/**
 * Gives a function that keeps one answer of the server up to date. One question is open at a time.
 * @param {() => unknown} basis all that the answer depends on, or null while it is not needed
 * @param {(isCurrent: () => boolean) => Promise<unknown>} load gives false if there is more to come
 */
export function follower(basis, load) {
  let [answered, isAsking] = ["", false];
  const key = () => JSON.stringify([basis(), state.status.revision, state.edits]);
  const isStale = () => isAsking || (basis() !== null && key() !== answered);
  followers.push(isStale);
  return async () => {
    if (isAsking || state.unsaved || !isStale()) return;
    const [asked, edits] = [key(), state.edits];
    isAsking = true;
    try {
      answered = (await load(() => edits === state.edits)) === false ? "" : asked;
    } catch (error) {
      const mayPass = error instanceof Refusal && error.mayPass;
      answered = mayPass ? "" : asked;
      await (mayPass ? pause(1000) : remark(error));
    }
    isAsking = false;
    changed();
  };
}

let remarkEnds = 0;

/** Something that the user should read once. @param {unknown} what */
export function remark(what) {
  state.remark = what instanceof Error ? what.message : String(what);
  clearTimeout(remarkEnds);
  remarkEnds = setTimeout(() => {
    state.remark = "";
    changed();
  }, 7000);
  changed();
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

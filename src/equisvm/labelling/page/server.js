import { changed, state } from "./state.js";

export const STOPPED =
  "The server does not answer. If it was stopped, start equisvm label again and open its new address.";

export class Refusal extends Error {
  /** @param {string} message @param {boolean} mayPass whether the same request may work later */
  constructor(message, mayPass) {
    super(message);
    this.mayPass = mayPass;
  }
}

/** @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function ask(path, body) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, body === undefined ? {} : post).catch(() => null);
  if (!response || response.status === 403) throw new Refusal(STOPPED, true);
  const answer = await response.json().catch(() => ({ detail: "A fault of the program. See the terminal." }));
  if (!response.ok) throw new Refusal(answer.detail, response.status === 507);
  return answer;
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

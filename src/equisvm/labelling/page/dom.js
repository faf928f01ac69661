/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} selector */
export const all = (selector) =>
  /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(selector)]);

/**
 * Strings become text, and never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {object} properties @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const shown = new Map();

/** Rebuild an element only when what it shows has changed. @param {string} id @param {unknown} facts @param {() => (Node | string)[]} build */
export function fill(id, facts, build) {
  const key = JSON.stringify(facts);
  if (shown.get(id) === key) return;
  shown.set(id, key);
  byId(id).replaceChildren(...build());
}

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en");

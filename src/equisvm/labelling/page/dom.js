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

/** To three significant digits, or whole. @param {number} value */
export const figure = (value) => (Math.abs(value) >= 100 ? whole(value) : `${Number(value.toPrecision(3))}`);

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} time as the record has it */
export const when = (time) => time.slice(0, 16).replace("T", " ");

/** @param {string} colour */
export function swatch(colour) {
  const element = make("i", { className: "swatch" });
  element.style.background = colour;
  return element;
}

/** @param {string[]} header @param {(Node | string)[][]} rows */
export const table = (header, rows) =>
  make(
    "table",
    {},
    make("tr", {}, ...header.map((cell) => make("th", {}, cell))),
    ...rows.map((row) => make("tr", {}, ...row.map((cell) => make("td", {}, cell)))),
  );

/** @param {string} id @param {[value: unknown, text: string][]} options @param {unknown} [chosen] */
export function offer(id, options, chosen) {
  const before = chosen === undefined ? field(id).value : `${chosen}`;
  fill(id, [options, chosen], () =>
    options.map(([value, text]) => new Option(text, `${value}`, false, `${value}` === before)),
  );
}

/** Unless the user is typing into it. @param {HTMLInputElement} input @param {unknown} value */
export function showValue(input, value) {
  if (document.activeElement !== input) input.value = `${value ?? ""}`;
}

/** Where numbers come from, and why they are out of date if they are. @param {{origin: string, reasons: string[]}} source */
export const provenance = ({ origin, reasons }) => [
  ...(reasons.length
    ? [make("p", { className: "stale" }, make("b", {}, "Out of date. "), reasons.join(" "))]
    : []),
  make("p", { className: "quiet" }, origin),
];

/**
 * Gives the field's value, or null if the user cancels.
 * @param {string} text @param {string} verb @param {HTMLInputElement | HTMLSelectElement} [input]
 * @returns {Promise<string | null>}
 */
export function question(text, verb, input) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
  byId("question-text").textContent = text;
  byId("confirm").textContent = verb;
  byId("question-field").replaceChildren(
    ...(input ? [Object.assign(input, { id: "answer", ariaLabel: text })] : []),
  );
  dialog.returnValue = "";
  dialog.showModal();
  if (input instanceof HTMLInputElement) input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      /** @type {HTMLElement} */ (document.activeElement).blur();
      resolve(dialog.returnValue ? (input?.value.trim() ?? "") : null);
    };
  });
}

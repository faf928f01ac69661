// The keys, and the list of them that the page shows.

import { ACTIONS, perform } from "./actions.js";
import { chooseClass } from "./classes.js";
import { byId, make } from "./dom.js";
import { pointer } from "./pointer.js";
import { state } from "./state.js";

const ARROWS = new Map(Object.entries({ ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" }));
/** These work a control that has the focus. */
const OF_CONTROLS = ["ENTER", " ", ...ARROWS.values()];

const keysByText = new Map([["Choose a class", ["1 to 9"]]]);
for (const { keys, text } of Object.values(ACTIONS))
  keysByText.set(text, [...(keysByText.get(text) ?? []), ...keys]);
for (const [text, keys] of keysByText)
  byId("key-list").append(make("dt", {}, keys.join(" ")), make("dd", {}, text));

/** @param {Element} target @param {string} key */
function belongsTo(target, key) {
  if (target.matches("input[type=number]")) return !/^[A-Z]$|^ESCAPE$/.test(key);
  if (target.matches("input:not([type])")) return true;
  return OF_CONTROLS.includes(key) && target.matches("select, input, :focus-visible:is(button, a)");
}

addEventListener("keydown", (event) => {
  const pressed = ARROWS.get(event.key) ?? (event.key ?? "").toUpperCase();
  const key = pressed === "Z" && event.shiftKey ? "Y" : pressed;
  if (key === "ENTER" && event.repeat) return event.preventDefault(); // It would pass plots unseen.
  if (document.querySelector("dialog[open]") || belongsTo(/** @type {Element} */ (event.target), key)) return;
  if ((event.ctrlKey || event.metaKey) && key !== "Z" && key !== "Y") return;
  if (key === "ENTER" && state.plot)
    return /** @type {HTMLFormElement} */ (byId("plot-form")).requestSubmit();
  pointer.isSpaceDown ||= key === " ";
  const action = Object.values(ACTIONS).find(({ keys }) => keys.some((each) => each.toUpperCase() === key));
  if (action) perform(action);
  else if (/^[1-9]$/.test(key)) chooseClass(Number(key) - 1);
  else return;
  event.preventDefault();
});
for (const end of ["keyup", "blur"])
  addEventListener(end, () => Object.assign(pointer, { isSpaceDown: false }));

// After the mouse has used a control, the keys belong to the image again.
let isByPointer = false;
addEventListener("pointerdown", () => (isByPointer = true), true);
addEventListener("keydown", () => (isByPointer = false), true);
for (const [type, controls] of [
  ["click", "button, [type=checkbox]"],
  ["change", "select, [type=range], [type=color]"],
])
  addEventListener(type, () => {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    if (isByPointer && focused.matches(controls) && !focused.closest("dialog")) focused.blur();
  });

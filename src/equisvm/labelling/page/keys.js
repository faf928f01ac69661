// The keys, and the list of them that the page shows.

import { byId, field, make } from "./dom.js";
import { edit, future, past, reverse } from "./labels.js";
import { nextPlace, open, openNeighbour } from "./navigation.js";
import { click, pointer, replaceSelected } from "./pointer.js";
import { acceptAll, reopen } from "./proposals.js";
import { moved, transformed } from "./shapes.js";
import { changed, currentClass, state } from "./state.js";
import { pan, zoom } from "./viewer.js";

/** @param {Change[]} from @param {Change[]} to */
function travel(from, to) {
  const image = reverse(from, to);
  if (image !== state.image) open(image);
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
/** @param {(mark: Mark) => Mark} change */
const onSelected = (change) => state.selected && replaceSelected(change(state.selected));

/** @param {number} index */
export function chooseClass(index) {
  if (!state.classes[index]) return;
  state.chosenClass = index;
  if (state.selected?.label !== currentClass().name)
    onSelected((mark) => ({ ...mark, label: currentClass().name }));
  changed();
}

/** @param {number} index */
function nudge(index) {
  const [dx, dy] = [
    [-1, 0],
    [1, 0],
    [0, -1],
    [0, 1],
  ][index];
  if (state.selected) onSelected((mark) => moved(mark, dx, dy));
  else pan(200 * dx, 200 * dy, false);
}

/** @param {number} index */
function slideThreshold(index) {
  field("threshold").stepUp(index ? 5 : -5);
  state.threshold = field("threshold").valueAsNumber;
}

/** The keys, what they do, and the action, which is told which of them it was. @type {[string, string, (index: number) => unknown][]} */
const KEYS = [
  ["Enter", "Accept all proposals inside the dashed frame, and mark it as done", acceptAll],
  ["N", "Go to the next place worth a look", nextPlace],
  ["A X", "Click, or right click, where the pointer is", (index) => click(pointer.at, index === 1)],
  ["U", "Take the areas in view for not done", reopen],
  [
    "P B O",
    "Mark with points, boxes or outlines",
    (index) => Object.assign(state, { tool: ["point", "box", "outline"][index] }),
  ],
  [
    "S",
    "Show the size of clicked objects again, with a drag",
    () => Object.assign(state, { tool: "point", isMeasuring: true }),
  ],
  ["1 2 3 4 5 6 7 8 9", "Choose a class, also for the selected mark", chooseClass],
  ["Z Y", "Undo, redo. They work with Ctrl too", (index) => [undo, redo][index]()],
  [
    "Delete Backspace",
    "Delete the selected mark",
    () => state.selected && edit({}, { marks: [state.selected] }),
  ],
  ["← → ↑ ↓", "Move the selected mark, or pan", nudge],
  ["Q E", "Turn the selected mark", (index) => onSelected((mark) => transformed(mark, index ? 5 : -5, 1))],
  [
    "D W",
    "Shrink or widen it",
    (index) => onSelected((mark) => transformed(mark, 0, index ? 1.05 : 1 / 1.05)),
  ],
  ["Escape", "Select nothing", () => Object.assign(state, { selected: null, isMeasuring: false })],
  ["- + =", "Zoom", (index) => zoom(index ? 1.5 : 1 / 1.5)],
  ["F", "Show the whole image", () => open(state.image)],
  [", .", "The image before, or after", (index) => openNeighbour(index ? 1 : -1)],
  ["[ ]", "Lower or raise the threshold", slideThreshold],
  ["H", "Hide the marks, while it is held", () => Object.assign(state, { isBare: true })],
  ["?", "Show this list", showKeys],
];
const ARROWS = new Map([
  ["ArrowLeft", "←"],
  ["ArrowRight", "→"],
  ["ArrowUp", "↑"],
  ["ArrowDown", "↓"],
]);

byId("key-list").append(
  ...KEYS.flatMap(([keys, text]) => [make("dt", {}, keys.replace(/1 2.*/, "1 to 9")), make("dd", {}, text)]),
);

addEventListener("keydown", (event) => {
  // A control that was reached with Tab keeps its own keys.
  const isTaken = /** @type {Element} */ (event.target).closest(
    "input:not([type=range]), select, dialog, :focus-visible",
  );
  const key = ARROWS.get(event.key) ?? event.key.toUpperCase();
  if (isTaken || state.step === "audit" || ((event.ctrlKey || event.metaKey) && !"ZY".includes(key))) return;
  pointer.isSpaceDown ||= key === " ";
  for (const [keys, , act] of KEYS) {
    const index = keys
      .toUpperCase()
      .split(" ")
      .indexOf(key === "Z" && event.shiftKey ? "Y" : key);
    if (index < 0) continue;
    event.preventDefault();
    act(index);
    changed();
  }
});
addEventListener("keyup", () => {
  pointer.isSpaceDown = state.isBare = false;
  changed();
});
// After the mouse has used a control, the keys belong to the image again.
addEventListener(
  "click",
  ({ target, detail }) =>
    detail &&
    /** @type {Element} */ (target).closest("button, [type=range]") &&
    /** @type {HTMLElement} */ (document.activeElement).blur(),
);

// Everything that a button or a key does on the image, by the name in the button's `data-action`.

import { all, byId } from "./dom.js";
import { changeSelected, edit } from "./labels.js";
import { setThreshold } from "./marking.js";
import { nextPlace, openNeighbour, openWhole } from "./navigation.js";
import { future, past, reverse } from "./outbox.js";
import { closeMenu } from "./plot.js";
import { click, erase, pointer } from "./pointer.js";
import { acceptAll, acceptable, doneInView, isDone, reopen } from "./proposals.js";
import { grown, moved, transformed } from "./shapes.js";
import { changed, isMarking, state } from "./state.js";
import { goTo, pan, zoom } from "./viewer.js";

const MARKING = ["mark", "count"];
const VIEWING = [...MARKING, "audit"];
const EDITING = [...MARKING, "review"];

/** @param {typeof past} from @param {typeof past} to */
function travel(from, to) {
  const image = reverse(from, to);
  state.selected = null;
  if (image && image !== state.picture.id && isMarking()) openWhole(image);
}

/** @param {Tool} tool @param {string} key @param {string} text @returns {Action} */
const toolOf = (tool, key, text) => ({
  keys: [key],
  text,
  run: () => Object.assign(state, { tool, selected: null, isBare: false }),
  isOn: () => state.tool === tool,
});

/** @param {string} key @param {string} text @param {number} degrees @param {number} factor @returns {Action} */
const reshaping = (key, text, degrees, factor) => ({
  keys: [key],
  text,
  run: () => changeSelected((mark) => transformed(mark, degrees, factor)),
  canRun: () => state.selected && !state.selected.point,
});

/** @param {string} key @param {number} dx @param {number} dy @returns {Action} */
const nudging = (key, dx, dy) => ({
  keys: [key],
  text: "Move the selected mark, or pan",
  run: () =>
    state.selected ? changeSelected((mark) => moved(mark, dx, dy)) : pan(200 * dx, 200 * dy, false),
});

function fit() {
  if (state.plot) goTo(grown(state.plot.box, 0.7 * state.plot.objectSize));
  else openWhole(state.picture.id);
}

function deselect() {
  Object.assign(state, { selected: null, spot: null, tool: state.tool === "measure" ? "point" : state.tool });
  closeMenu();
}

function canAccept() {
  const area = acceptable();
  return area && !isDone(area);
}

const ACCEPTING = "Accept all proposals inside the dashed frame, and mark it as done";
const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();

/** @type {Record<string, Action>} */
export const ACTIONS = {
  accept: { keys: ["Enter"], text: ACCEPTING, run: acceptAll, canRun: canAccept },
  reopen: {
    keys: ["U"],
    text: "Take the finished areas in view for not done",
    run: reopen,
    canRun: () => doneInView().length,
  },
  next: { keys: ["N"], text: "Go to the next place worth a look", run: nextPlace, steps: ["mark"] },
  move: toolOf("move", "M", "Pan and select, and add nothing"),
  point: toolOf("point", "P", "Mark with a click. That is quickest, and all that a count needs"),
  box: toolOf("box", "B", "Mark with boxes"),
  outline: toolOf("outline", "O", "Mark with outlines, to measure sizes and shapes"),
  erase: toolOf("erase", "R", "Reject proposals and delete marks with a click"),
  measure: toolOf("measure", "S", "Show the size of the objects with a drag"),
  clickHere: { keys: ["A"], text: "Click where the pointer is", run: () => click(pointer.at, false) },
  eraseHere: { keys: ["X"], text: "Erase what is under the pointer", run: () => erase(pointer.at) },
  undo: {
    keys: ["Z"],
    text: "Undo, also with Ctrl",
    run: () => travel(past, future),
    canRun: () => past.length,
    steps: EDITING,
  },
  redo: {
    keys: ["Y"],
    text: "Redo, also with Ctrl",
    run: () => travel(future, past),
    canRun: () => future.length,
    steps: EDITING,
  },
  remove: {
    keys: ["Delete", "Backspace"],
    text: "Delete the selected mark",
    run: () => state.selected && edit({}, { marks: [state.selected] }),
  },
  deselect: { keys: ["Escape"], text: "Select nothing", run: deselect, steps: VIEWING },
  left: nudging("←", -1, 0),
  right: nudging("→", 1, 0),
  up: nudging("↑", 0, -1),
  down: nudging("↓", 0, 1),
  turnLeft: reshaping("Q", "Turn the selected mark", -5, 1),
  turnRight: reshaping("E", "Turn the selected mark", 5, 1),
  shrink: reshaping("D", "Shrink or widen the selected mark", 0, 1 / 1.05),
  widen: reshaping("W", "Shrink or widen the selected mark", 0, 1.05),
  zoomOut: { keys: ["-"], text: "Zoom", run: () => zoom(1 / 1.5), steps: VIEWING },
  zoomIn: { keys: ["+", "="], text: "Zoom", run: () => zoom(1.5), steps: VIEWING },
  fit: { keys: ["F"], text: "Show the whole image", run: fit, steps: VIEWING },
  before: { keys: [","], text: "The image before, or after", run: () => openNeighbour(-1) },
  after: { keys: ["."], text: "The image before, or after", run: () => openNeighbour(1) },
  lower: {
    keys: ["["],
    text: "Lower or raise the threshold",
    run: () => setThreshold(state.threshold - 0.05),
  },
  raise: {
    keys: ["]"],
    text: "Lower or raise the threshold",
    run: () => setThreshold(state.threshold + 0.05),
  },
  hide: {
    keys: ["H"],
    text: "Hide the marks, or show them again",
    run: () => Object.assign(state, { isBare: !state.isBare }),
    isOn: () => state.isBare,
    steps: VIEWING,
  },
  help: {
    keys: ["?"],
    text: "Show this list",
    run: showHelp,
    steps: [...VIEWING, "review", "groups", "report"],
  },
};

/** @param {Action} action */
const canRun = ({ steps = MARKING, canRun }) => steps.includes(state.step) && Boolean(canRun?.() ?? !canRun);

/** @param {Action} action */
export function perform(action) {
  if (canRun(action)) action.run();
  changed();
}

const buttons = all("[data-action]").map((button) => ({
  button,
  action: ACTIONS[button.dataset.action ?? ""],
}));

export function showActions() {
  for (const { button, action } of buttons) {
    button.disabled = !canRun(action);
    if (action.isOn) button.ariaPressed = `${action.isOn()}`;
  }
  byId("marks").dataset.tool = isMarking() ? state.tool : "point";
}

for (const { button, action } of buttons) {
  button.title = `${action.text} (${action.keys[0]})`;
  button.onclick = () => perform(action);
}

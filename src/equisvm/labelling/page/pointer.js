// What clicks and drags do on the image.

import { canvas, inImage, REACH } from "./canvas.js";
import { changeClass, changeSelected, edit, hasArea } from "./labels.js";
import { pick } from "./picking.js";
import { clickPlot } from "./plot.js";
import { answer } from "./proposals.js";
import { remark } from "./server.js";
import { around, distance, handlesOf, holds, moved, rounded, shapeOf, withHandleAt } from "./shapes.js";
import { changed, classes, currentClass, isMarking, state } from "./state.js";
import { camera, pan, wholeImage } from "./viewer.js";

/** @typedef {{move: (to: Point) => void, end?: (at: Point) => void}} Drag */

let pressed = /** @type {{at: Point, drag: Drag, hasMoved: boolean, screen: Point} | null} */ (null);
export const pointer = { at: /** @type {Point} */ ([0, 0]), isSpaceDown: false };

/** @param {Point} at */
export function erase(at) {
  const { mark, proposal } = pick(at);
  if (proposal) answer(proposal, null);
  else if (mark) edit({}, { marks: [mark] });
}

/** @param {Point} at @param {boolean} relabels whether what is there takes the chosen class */
export function click(at, relabels) {
  const [{ mark, proposal, rejected }, label, wasSelected] = [pick(at), currentClass().id, state.selected];
  state.selected = mark ?? null;
  if (proposal) {
    const accepted = relabels ? { ...proposal.mark, label } : proposal.mark;
    answer(proposal, accepted);
    // With several classes, the next thing may well be to give it another.
    if (classes().length > 1 && !relabels) state.selected = accepted;
  } else if (mark && relabels) {
    changeSelected((own) => ({ ...own, label }));
    state.selected = null;
  } else if (rejected) edit({}, { rejected: [rejected] });
  else if (mark || !holds(wholeImage(), at)) return;
  else if (state.tool === "point") edit({ marks: [rounded({ label, point: at })] });
  else if (state.tool !== "move" && !wasSelected)
    remark("Drag to draw it. To mark with clicks, choose Point.");
}

/** @param {Point} from @returns {Drag} */
const panning = (from) => ({
  move: (to) => pan((from[0] - to[0]) * camera().zoom, (from[1] - to[1]) * camera().zoom, true),
});

/** @param {(to: Point) => Mark} draft @param {(mark: Mark, at: Point) => void} finish @returns {Drag} */
const drafting = (draft, finish) => ({
  move: (to) => {
    state.draft = draft(to);
  },
  end: (at) => finish(rounded(draft(at)), at),
});

/** @param {Point} from @param {Mark} selected @returns {Drag | null} */
function dragOfSelected(from, selected) {
  const reach = REACH / camera().zoom;
  const gaps = handlesOf(selected, reach).map((each) => distance(each, from));
  const handle = gaps.indexOf(Math.min(...gaps));
  /** @param {Mark} mark */
  const keep = (mark) => changeSelected(() => mark);
  if (gaps[handle] < reach) return drafting((to) => withHandleAt(selected, handle, to), keep);
  if (pick(from).mark !== selected) return null;
  return drafting((to) => moved(selected, to[0] - from[0], to[1] - from[1]), keep);
}

/** @param {Point} from @returns {Drag} */
function measuring(from) {
  const label = currentClass().id;
  return drafting(
    (to) => ({ label, outline: [from, to] }),
    (_, to) => {
      changeClass({ name: label, size: Math.max(Math.round(distance(from, to)), 2) });
      state.tool = "point";
    },
  );
}

/** @param {Point} from @returns {Drag} */
function drawing(from) {
  const [label, trail] = [currentClass().id, [from]];
  /** @param {Point} to @returns {Mark} */
  function draft(to) {
    state.selected = null;
    if (distance(to, trail[trail.length - 1]) > REACH / 2 / camera().zoom) trail.push(to);
    return state.tool === "box" ? { label, box: around([from, to]) } : { label, outline: [...trail] };
  }
  return drafting(
    draft,
    (mark) => hasArea(mark) && holds(wholeImage(), shapeOf(mark).centre) && edit({ marks: [mark] }),
  );
}

/** @param {Point} from @returns {Drag} */
function dragFrom(from) {
  if (!isMarking() || state.isBare) return panning(from);
  if (state.tool === "measure") return measuring(from);
  const ofSelected = state.selected && dragOfSelected(from, state.selected);
  return ofSelected ?? (state.tool === "box" || state.tool === "outline" ? drawing(from) : panning(from));
}

/** On a Mac, Ctrl and a click is the right click. @param {MouseEvent} event */
const isRightClick = (event) => event.button === 2 || event.ctrlKey || event.metaKey || event.altKey;

/** @param {PointerEvent} event @param {Point} at */
function onClick(event, at) {
  if (state.isBare) remark("The marks are hidden. Show them again to change them.");
  else if (state.step === "audit") clickPlot(at, isRightClick(event));
  else if (isRightClick(event) || state.tool === "erase") erase(at);
  else click(at, event.shiftKey);
}

canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onpointerdown = (event) => {
  const at = inImage(event);
  const drag = event.button || isRightClick(event) || pointer.isSpaceDown ? panning(at) : dragFrom(at);
  pressed = { at, drag, hasMoved: false, screen: [event.clientX, event.clientY] };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  pointer.at = inImage(event);
  if (!pressed) return;
  pressed.hasMoved ||= distance(pressed.screen, [event.clientX, event.clientY]) > 4;
  if (pressed.hasMoved) pressed.drag.move(pointer.at);
  changed();
};
canvas.onpointerup = (event) => {
  if (pressed?.hasMoved) pressed.drag.end?.(inImage(event));
  else if (pressed && event.button !== 1) onClick(event, pressed.at);
  pressed = state.draft = null;
  changed();
};
canvas.onpointercancel = () => {
  pressed = state.draft = null;
  changed();
};

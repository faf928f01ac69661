// What the mouse does on the image.

import { canvas, REACH } from "./drawing.js";
import { changeClass, edit } from "./labels.js";
import { add, answer, shownProposals } from "./proposals.js";
import { remark } from "./server.js";
import {
  around,
  distance,
  handlesOf,
  holds,
  middle,
  moved,
  rounded,
  shapeOf,
  shortSide,
  withHandleAt,
} from "./shapes.js";
import { changed, currentClass, needsSize, state } from "./state.js";
import { camera, pan, wholeImage, zoom } from "./viewer.js";

/** @typedef {{move: (to: Point) => void, end?: (at: Point) => void}} Drag */

let pressed = /** @type {{at: Point, drag: Drag, hasMoved: boolean, screen: Point} | null} */ (null);
export const pointer = { at: /** @type {Point} */ ([0, 0]), isSpaceDown: false };

/** @param {MouseEvent} event @returns {Point} */
function inImage(event) {
  const [{ x, y, zoom }, { left, top }] = [camera(), canvas.getBoundingClientRect()];
  return [x + (event.clientX - left) / zoom, y + (event.clientY - top) / zoom];
}

/**
 * The nearest of those whose middle part is under a point. Their rims stay free for marking a neighbour.
 * @template T @param {T[]} items @param {(item: T) => Box} boxOf @param {Point} point
 */
function under(items, boxOf, point) {
  const reach = REACH / camera().zoom;
  /** @param {T} item */
  const gap = (item) => distance(middle(boxOf(item)), point);
  return items
    .filter((item) => gap(item) < Math.max(reach, 0.4 * shortSide(boxOf(item))))
    .sort((a, b) => gap(a) - gap(b))[0];
}

/** @param {Mark} mark */
const boundsOf = (mark) => shapeOf(mark).bounds;
/** @param {Mark} mark */
const hasArea = (mark) =>
  Boolean(mark.point) || ((mark.outline?.length ?? 3) > 2 && shortSide(mark.box ?? boundsOf(mark)) >= 2);

/** @param {Mark} mark */
export function replaceSelected(mark) {
  if (!state.selected || !hasArea(mark)) return;
  const next = rounded(mark);
  edit({ marks: [next] }, { marks: [state.selected] });
  state.selected = next;
}

/** @param {Point} at @param {boolean} removes */
export function click(at, removes) {
  const [mark, wasSelected] = [under(state.entries.marks, boundsOf, at), state.selected];
  const proposal = under(shownProposals(), (each) => boundsOf(each.mark), at);
  const rejected = under(state.entries.rejected, ({ box }) => around([middle(box)]), at);
  state.selected = null;
  if (proposal && !(mark && distance(shapeOf(mark).centre, at) < distance(middle(proposal.box), at)))
    answer(proposal, !removes);
  else if (mark && removes) edit({}, { marks: [mark] });
  else if (mark) state.selected = mark;
  else if (rejected) edit({}, { rejected: [rejected] });
  else if (removes || wasSelected || !holds(wholeImage(), at)) return;
  else if (state.tool !== "point") remark("Drag to draw it. To mark with clicks, choose Points.");
  else if (needsSize()) remark("First drag across one object, from edge to edge, to show their size.");
  else add(rounded({ label: currentClass().name, point: at }));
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

/** @param {Point} from @returns {Drag} */
function dragFrom(from) {
  const [{ selected, tool }, label, reach] = [state, currentClass().name, REACH / camera().zoom];
  if (selected) {
    const gaps = handlesOf(selected, reach).map((each) => distance(each, from));
    const handle = gaps.indexOf(Math.min(...gaps));
    if (gaps[handle] < reach) return drafting((to) => withHandleAt(selected, handle, to), replaceSelected);
    if (holds(boundsOf(selected), from) || distance(shapeOf(selected).centre, from) < reach) {
      return drafting((to) => moved(selected, to[0] - from[0], to[1] - from[1]), replaceSelected);
    }
  }
  if (tool === "point" && !needsSize()) return panning(from);
  const trail = [from];
  /** @param {Point} to @returns {Mark} */
  function draft(to) {
    state.selected = null;
    if (distance(to, trail[trail.length - 1]) > reach) trail.push(to);
    return tool === "box"
      ? { label, box: around([from, to]) }
      : { label, outline: tool === "point" ? [from, to] : [...trail] };
  }
  return drafting(draft, (mark, at) => {
    if (!holds(wholeImage(), shapeOf(mark).centre)) return;
    if (tool !== "point") return void (hasArea(mark) && add(mark));
    changeClass({ name: label, size: rounded(distance(from, at)) });
    const point = shapeOf(mark).centre;
    if (!under(state.entries.marks, boundsOf, point)) add(rounded({ label, point }));
    state.isMeasuring = false;
  });
}

canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onpointerdown = (event) => {
  const at = inImage(event);
  const drag = event.button || pointer.isSpaceDown ? panning(at) : dragFrom(at);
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
  else if (pressed && event.button !== 1) click(pressed.at, event.button === 2 || event.altKey);
  pressed = state.draft = null;
  changed();
};
canvas.onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
  zoom(Math.exp(-0.002 * Math.max(-250, Math.min(pixels, 250))), inImage(event));
};

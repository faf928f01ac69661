// The marks in view. A change shows at once, and the server's word on it follows.

import { sendUndoable } from "./outbox.js";
import { ask, follower } from "./server.js";
import { rounded, shapeOf, shortSide } from "./shapes.js";
import { isMarking, state } from "./state.js";
import { aroundView, isMoving } from "./viewer.js";

/** The server leaves out what is usual, and orders the keys its own way. @param {any} entry */
const keyOf = (entry) =>
  Array.isArray(entry) ? `${entry}` : `${entry.point}|${entry.box}|${entry.degrees ?? 0}|${entry.outline}`;

export const followMarks = follower(
  () => (isMarking() && !isMoving() ? [state.step, state.picture.id, aroundView()] : null),
  async (isCurrent) => {
    const { id } = state.picture;
    const { crowd, pixelSize, ...entries } = await ask(`images/${id}/marks`, { view: aroundView() });
    if (id !== state.picture.id || !isCurrent()) return false;
    const selected = state.selected && keyOf(state.selected);
    Object.assign(state, { entries, pixelSize, crowdOfMarks: crowd });
    state.selected = state.entries.marks.find((mark) => keyOf(mark) === selected) ?? null;
  },
);

/** @param {Partial<Entries>} add @param {Partial<Entries>} remove */
export function edit(add, remove = {}) {
  for (const kind of /** @type {const} */ (["marks", "done", "rejected"])) {
    const gone = new Set([...(remove[kind] ?? []), ...(add[kind] ?? [])].map(keyOf));
    const kept = state.entries[kind].filter((each) => !gone.has(keyOf(each)));
    state.entries[kind] = /** @type {any} */ ([...kept, ...(add[kind] ?? [])]);
  }
  if (state.selected && !state.entries.marks.includes(state.selected)) state.selected = null;
  state.spot = null;
  sendUndoable(`images/${state.picture.id}`, { add, remove }, state.picture.id);
}

/** @param {Mark} mark */
export const hasArea = (mark) =>
  Boolean(mark.point) ||
  ((mark.outline?.length ?? 3) > 2 && shortSide(mark.box ?? shapeOf(mark).bounds) >= 2);

/** @param {(mark: Mark) => Mark} change */
export function changeSelected(change) {
  const next = state.selected && rounded(change(state.selected));
  if (!state.selected || !next || !hasArea(next)) return;
  edit({ marks: [next] }, { marks: [state.selected] });
  state.selected = next;
}

/** @param {{name: string, renamed?: string, size?: number, removed?: boolean, merged_into?: string}} change */
export const changeClass = (change) => sendUndoable("classes", change);

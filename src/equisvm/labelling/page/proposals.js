// Asking for proposals, and answering them.

import { edit } from "./labels.js";
import { ask, remark } from "./server.js";
import { distance, holds, middle, rounded, shapeOf, shared, shortSide } from "./shapes.js";
import { changed, showsResults, state } from "./state.js";
import { inView, isMoving } from "./viewer.js";

let [answered, isAsking] = ["", false];

/** What is asked for, and all that the answer depends on. */
function question() {
  const view = showsResults() ? null : (state.place ?? inView().map(Math.round));
  const { revision, image, status } = state;
  return { view, key: `${[image, view, revision, status?.runs, showsResults() || status?.version]}` };
}

export const areStale = () => isAsking || state.unsaved > 0 || question().key !== answered;

/** One question is open at a time, and the next is about the state by then. */
export async function refresh() {
  const [{ view, key }, { image, revision }] = [question(), state];
  if (isAsking || state.unsaved || key === answered || isMoving()) return;
  isAsking = true;
  try {
    const { area, isWhole, found } = await ask(`images/${image}/proposals`, { view });
    if (image === state.image && revision === state.revision && !state.unsaved) {
      Object.assign(state, { proposals: found, area: isWhole ? area : null });
      if (isWhole) answered = key;
    }
  } catch (error) {
    answered = key;
    Object.assign(state, { proposals: [], area: null });
    remark(error);
  }
  isAsking = false;
  changed();
}

export function forget() {
  answered = "";
  Object.assign(state, { proposals: [], area: null });
}

export const shownProposals = () => state.proposals.filter(({ score }) => score >= state.threshold);

/** What Enter would mark as done: what is both on the screen and searched. */
export function acceptable() {
  const area = state.area && shared(state.area, state.place ?? inView());
  return area && shortSide(area) > 0 ? rounded(area) : null;
}

/** @param {Proposal} proposal @param {boolean} isRight */
export function answer(proposal, isRight) {
  state.proposals = state.proposals.filter((each) => each !== proposal);
  edit(isRight ? { marks: [proposal.mark] } : { rejected: [{ box: proposal.box }] });
}

/** A new mark answers the proposal under it, before the server says so. @param {Mark} mark */
export function add(mark) {
  const { centre } = shapeOf(mark);
  state.proposals = state.proposals.filter(
    ({ box }) => distance(middle(box), centre) > 0.35 * shortSide(box),
  );
  edit({ marks: [mark] });
}

export function acceptAll() {
  const area = acceptable();
  if (!area) return remark("Wait for the proposals, and look at them first.");
  const marks = shownProposals().flatMap(({ mark, box }) => (holds(area, middle(box)) ? [mark] : []));
  const isNew = !state.entries.done.some((each) => `${each}` === `${area}`);
  state.proposals = state.proposals.filter(({ box }) => !holds(area, middle(box)));
  if (isNew) edit({ marks, done: [area] });
}

export function reopen() {
  const done = state.entries.done.filter((area) => shortSide(shared(area, state.place ?? inView())) > 1);
  if (done.length) edit({}, { done });
}

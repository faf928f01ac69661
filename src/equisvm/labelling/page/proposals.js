// Asking for proposals, and answering them.

import { edit } from "./labels.js";
import { ask, follower } from "./server.js";
import { holds, middle, rounded, shared, shortSide } from "./shapes.js";
import { isMarking, showsRun, state } from "./state.js";
import { aroundView, camera, inView, isMoving } from "./viewer.js";

/** On the screen, in its pixels. Smaller objects cannot be checked, so they cannot be accepted. */
const LEAST_SIZE = 7;

const view = () => (showsRun() ? aroundView() : (state.place ?? inView().map(Math.round)));
const source = () => [state.picture.id, state.step, showsRun() && state.summary.settings.run].join();

export const followProposals = follower(
  () => (isMarking() && !isMoving() ? [source(), view(), showsRun() || state.status.version] : null),
  async (isCurrent) => {
    const asked = source();
    const answer = await ask(`images/${state.picture.id}/proposals`, {
      view: view(),
      of_run: showsRun(),
    }).catch((error) => {
      forgetProposals();
      throw error;
    });
    if (asked !== source() || !isCurrent()) return false;
    const { found, crowd, area, objectSize, isWhole } = answer;
    Object.assign(state, {
      proposals: found,
      crowdOfProposals: crowd,
      objectSize,
      area: isWhole ? area : null,
    });
    return isWhole;
  },
);

export function forgetProposals() {
  Object.assign(state, { proposals: [], crowdOfProposals: null, area: null });
}

export const shownProposals = () => state.proposals.filter(({ score = 1 }) => score >= state.threshold);

export const areTooSmall = () =>
  Boolean(state.crowdOfMarks ?? state.crowdOfProposals) ||
  (state.area !== null && state.objectSize * camera().zoom < LEAST_SIZE);

/** What accepting would mark as done: what is on the screen, has been searched, and can be judged. */
export function acceptable() {
  const area = state.area && shared(state.area, state.place ?? inView());
  return area && shortSide(area) > 0 && !areTooSmall() && !state.isBare ? rounded(area) : null;
}

/** @param {Box} area */
export const isDone = (area) =>
  state.entries.done.some((each) => `${shared(each, area).map(Math.round)}` === `${area.map(Math.round)}`);

/** @param {Proposal} proposal @param {Mark | null} mark what is truly there */
export function answer(proposal, mark) {
  state.proposals = state.proposals.filter((each) => each !== proposal);
  edit(mark ? { marks: [mark] } : { rejected: [{ box: proposal.box }] });
}

export function acceptAll() {
  const area = acceptable();
  if (!area || isDone(area)) return;
  const marks = shownProposals().flatMap(({ mark, box }) => (holds(area, middle(box)) ? [mark] : []));
  state.proposals = state.proposals.filter(({ box }) => !holds(area, middle(box)));
  state.selected = null;
  edit({ marks, done: [area] });
}

export const doneInView = () =>
  state.entries.done.filter((area) => shortSide(shared(area, state.place ?? inView())) > 1);

export const reopen = () => edit({}, { done: doneInView() });

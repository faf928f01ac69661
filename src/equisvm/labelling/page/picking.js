// Which mark or proposal lies under the pointer.

import { REACH } from "./canvas.js";
import { shownProposals } from "./proposals.js";
import { areaOf, distance, middle, shapeOf, touches } from "./shapes.js";
import { classOf, state } from "./state.js";
import { camera } from "./viewer.js";

/** Of a point's size. The rim of its circle stays free for marking a neighbour. */
const CORE = 0.4;

/** @typedef {{mark?: Mark, proposal?: Proposal, rejected?: {box: Box}}} Hit */

/** The smallest, so that a platelet can be picked on a white cell. Among like ones, the nearest. @param {Point} point @returns {Hit} */
export function pick(point) {
  const reach = REACH / camera().zoom;
  const hits = [
    ...state.entries.marks.map((mark) => ({ mark, ...fit(mark, point, reach) })),
    ...shownProposals().map((proposal) => ({ proposal, ...fit(proposal.mark, point, reach) })),
  ].filter(({ size }) => size > 0);
  const smallest = Math.min(...hits.map(({ size }) => size));
  const best = hits.filter(({ size }) => size < 1.6 * smallest).sort((a, b) => a.gap - b.gap)[0];
  const rejected = state.entries.rejected.find(({ box }) => distance(middle(box), point) < reach);
  return rejected && !(best?.gap < reach) ? { rejected } : (best ?? {});
}

/** Its size, or 0 if the point is not on it, and how far its centre is. @param {Mark} mark @param {Point} point @param {number} reach */
function fit(mark, point, reach) {
  const { vertices, centre } = shapeOf(mark);
  const gap = distance(centre, point);
  if (!mark.point)
    return { gap, size: touches(vertices, point, reach / 2) ? Math.sqrt(areaOf(vertices)) : 0 };
  const size = classOf(mark.label).size ?? reach;
  // A reach of more than its radius would make it a target on its neighbours.
  return { gap, size: gap < Math.max(CORE * size, Math.min(reach, size)) ? size : 0 };
}

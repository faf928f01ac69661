// The line under the image, which says what to do next.

import { acceptable, areTooSmall, isDone } from "./proposals.js";
import { currentClass, showsRun, state } from "./state.js";

const LEAST_OBJECTS = 3;
/** While a class has fewer marks, the guess at its size is pointed out. */
const SIZE_IS_NEW = 8;

/** @type {Record<string, () => string>} */
const HINTS = {
  mark: ofMarking,
  count: () => (showsRun() ? ofRun() : "Press “Count all images”. The model then searches the whole folder."),
  review: () =>
    "Click those that are wrong, and say on the right what they are. A double click shows one in its image.",
  groups: () =>
    "To compare treatments, sites or dates, put the images into groups. Otherwise go on to Audit.",
  audit: () =>
    state.plot?.image === null
      ? "This plot's image is not in the folder. Type how many have their centre inside the white edge."
      : state.audit
        ? "Click each ring that is wrong, and each object without one whose centre lies inside the white frame."
        : "Press “Draw plots”.",
  report: () => "",
};

export function hint() {
  if (state.status.job?.is_running && state.step === "count") return "You can look around meanwhile.";
  if (state.isBare) return "The marks are hidden.";
  if (state.tool === "measure" && ["mark", "count"].includes(state.step))
    return "Drag across one object, from edge to edge.";
  return HINTS[state.step]();
}

function ofRun() {
  if (state.summary.files[state.picture.file]?.isCounted === false)
    return "This image is not searched yet. Count all images again.";
  if (areTooSmall()) return "Zoom in to correct what was found.";
  return "Dashed is what the run found. Add what is missing and erase what is wrong: the totals follow.";
}

function ofMarking() {
  const { marks, size, name } = currentClass();
  const missing = state.summary.settings.model === null ? LEAST_OBJECTS - marks : 0;
  const verb =
    state.tool === "box"
      ? "Drag a box around"
      : state.tool === "outline"
        ? "Draw around"
        : "Click the middle of";
  const area = acceptable();
  if (missing > 0 && !area)
    return `Zoom in until the objects are clear. ${verb} ${missing} ${marks ? "more" : "of them"}, and proposals appear.`;
  if (areTooSmall()) return "Zoom in until the objects are clear, or press “Next place”.";
  if (!area) return state.status.isLearningOutlines ? "Learning the outlines…" : "Looking…";
  if (isDone(area))
    return state.summary.advice.is_enough
      ? "Done here, and that is enough. Go on to Count."
      : "Done here. Press “Next place”.";
  if (missing > 0) return `${verb} each “${name}”. To change the class of a proposal, click it.`;
  if (state.tool === "point" && size && marks < SIZE_IS_NEW && !state.entries.done.length)
    return "The circles should be as wide as the objects: if not, change “Object size”. Then add what is missing, and erase what is wrong.";
  return "Add what is missing and erase what is wrong. When all inside the dashed frame is right, press “Accept all”.";
}

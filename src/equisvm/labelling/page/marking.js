// What is in view, the threshold, and when to stop.

import { byId, field, fill, make, showValue, whole } from "./dom.js";
import { setSettings } from "./outbox.js";
import { shownProposals } from "./proposals.js";
import { holds, shapeOf } from "./shapes.js";
import { changed, classOf, currentClass, showsRun, state } from "./state.js";
import { inView } from "./viewer.js";

/** @param {number} threshold */
export function setThreshold(threshold) {
  state.threshold = Math.round(100 * Math.max(0.1, Math.min(threshold, 0.95))) / 100;
  state.area = null; // Weaker proposals have yet to come.
  setSettings({ threshold: state.threshold });
}

/** @param {Mark[]} marks */
function countInView(marks) {
  const [view, { id }] = [inView(), currentClass()];
  return marks.filter(
    (mark) => classOf(mark.label).id === id && !mark.ignore && holds(view, shapeOf(mark).centre),
  ).length;
}

function showInView() {
  const [marked, proposed] = [state.entries.marks, shownProposals().map(({ mark }) => mark)].map(countInView);
  const isCrowded = Boolean(state.crowdOfMarks ?? state.crowdOfProposals);
  const text = `${currentClass().name}: ${whole(marked)} marked, ${whole(proposed)} ${showsRun() ? "found" : "proposed"}`;
  byId("in-view").textContent = isCrowded ? "Too many to draw: the dots are a sample." : text;
  showValue(field("threshold"), state.threshold);
  byId("threshold-value").textContent = state.threshold.toFixed(2);
  byId("accept").classList.toggle("main", state.step === "mark");
}

function showAdvice() {
  const [{ word, evidence, curve }, isFixed] = [state.summary.advice, state.summary.settings.model !== null];
  const fixed =
    "This model stays as it is. To improve on it, finish some places, and choose “Learn from my marks” below.";
  fill("advice", [word, evidence, isFixed], () => [
    make("p", {}, isFixed ? fixed : make("b", {}, word)),
    make("p", { className: "quiet" }, evidence),
  ]);
  const [objects] = curve.at(-1) ?? [0];
  byId("curve").toggleAttribute("hidden", curve.length < 2 || !objects);
  const line = curve.map(([seen, f1]) => `${(200 * seen) / (objects || 1)},${50 - 50 * f1}`);
  byId("curve").querySelector("polyline")?.setAttribute("points", line.join(" "));
}

export function showMarking() {
  showInView();
  showAdvice();
}

field("threshold").oninput = () => {
  state.threshold = field("threshold").valueAsNumber;
  state.area = null;
  changed();
};
field("threshold").onchange = () => setThreshold(field("threshold").valueAsNumber);

// The panels around the image, drawn from the state.

import { all, byId, field, fill, make, whole } from "./dom.js";
import { chooseClass } from "./keys.js";
import { future, past } from "./labels.js";
import { open } from "./navigation.js";
import { acceptable, areStale, shownProposals } from "./proposals.js";
import { holds, middle, shapeOf } from "./shapes.js";
import { colourOf, currentClass, needsSize, showsResults, state } from "./state.js";
import { inView } from "./viewer.js";

const LEAST_OBJECTS = 3;

function hint() {
  const missing = LEAST_OBJECTS - currentClass().marks;
  if (showsResults()) return "These are the run's detections. Correct them here, and the export follows.";
  if (needsSize() && (missing > 0 || state.isMeasuring))
    return "Zoom in, and drag across one object, from edge to edge, to show their size.";
  const verb = { point: "Click", box: "Drag a box around", outline: "Draw around" }[state.tool];
  if (missing > 0) return `${verb} ${missing} more, and proposals appear.`;
  const area = acceptable();
  if (!area) return "Looking…";
  if (state.entries.done.some((each) => `${each}` === `${area}`))
    return "Done here. Press N for the next place.";
  return "Add what is missing, right click what is wrong, and press Enter when the frame is right.";
}

function showImages() {
  fill("images", [state.image, state.states], () =>
    state.images.map(({ title, fault }, index) => {
      const [marks, share] = state.states[index] ?? [0, 0];
      const done = share > 0.999 ? "done" : share ? `${Math.ceil(99 * share)}%` : "";
      const summary = fault ? "unreadable" : [marks ? whole(marks) : "", done].filter(Boolean).join(" · ");
      const button = {
        title: fault ?? title,
        ariaPressed: `${index === state.image}`,
        onclick: () => open(index),
      };
      return make("li", {}, make("button", button, make("span", {}, title), make("small", {}, summary)));
    }),
  );
}

function showClasses() {
  const classes = state.classes.length ? state.classes : [currentClass()];
  fill("classes", [classes, state.chosenClass], () =>
    classes.map(({ name, marks }, index) => {
      const swatch = make("i", {});
      swatch.style.background = colourOf(name);
      const button = { ariaPressed: `${index === state.chosenClass}`, onclick: () => chooseClass(index) };
      const key = index < 9 ? [make("kbd", {}, `${index + 1}`)] : [];
      return make(
        "li",
        {},
        make("button", button, swatch, make("span", {}, name), make("small", {}, whole(marks)), ...key),
      );
    }),
  );
}

function showCount() {
  const [view, { name }] = [inView(), currentClass()];
  const marked = state.entries.marks.filter(
    (mark) => mark.label === name && !mark.ignore && holds(view, shapeOf(mark).centre),
  ).length;
  const proposed = shownProposals().filter(
    ({ mark, box }) => mark.label === name && holds(view, middle(box)),
  ).length;
  fill("in-view", [name, marked, proposed], () => [
    make("strong", {}, whole(marked + proposed)),
    ` ${name}: ${whole(marked)} marked, ${whole(proposed)} proposed`,
  ]);
}

function showEstimate() {
  const points = new Map(Object.entries(state.status?.estimates ?? {})).get(currentClass().name) ?? [];
  const [objects, f1] = points.at(-1) ?? [0, 0];
  fill("estimate", points, () =>
    objects
      ? [
          make("strong", {}, `F1 ${f1.toFixed(2)}`),
          ` in the latest places, before you corrected them. ${whole(objects)} objects are checked. Stop when it no longer rises.`,
        ]
      : [
          "Go to a new place and finish it, to see how good the proposals are where the model has not been taught.",
        ],
  );
  const line = [...points.slice(0, 1).map(([, own]) => [0, own]), ...points].map(
    ([seen, own]) => `${(200 * seen) / objects},${50 - 50 * own}`,
  );
  byId("curve").toggleAttribute("hidden", !objects);
  byId("curve").querySelector("polyline")?.setAttribute("points", line.join(" "));
}

function showJob() {
  const job = state.status?.job;
  const isRunning = Boolean(job?.is_running);
  byId("job-running").hidden = !isRunning;
  byId("job-progress").setAttribute("value", `${job?.share ?? 0}`);
  byId("job-text").textContent = !job
    ? ""
    : isRunning
      ? `${job.step || job.title}… ${job.time_left}`
      : (job.outcome ?? `${job.title} failed: ${job.fault}`);
  const needs = /** @type {Record<string, unknown>} */ ({
    audit: state.status?.hasResults,
    plots: state.status?.hasAudit,
  });
  for (const button of all("[data-job]"))
    button.disabled = isRunning || state.unsaved > 0 || needs[button.dataset.job ?? ""] === false;
  const notes = [...(state.step === "label" ? [] : (job?.notes ?? [])), ...(state.status?.notes ?? [])];
  if (state.step === "audit" && !needs.audit && !needs.plots)
    notes.unshift("Run on all images first, in step 2.");
  fill("notes", notes, () => notes.map((note) => make("li", {}, note)));
}

export function showPanels() {
  for (const part of all("[data-in]")) part.hidden = !part.dataset.in?.includes(state.step);
  for (const button of all("[data-step]")) button.ariaPressed = `${button.dataset.step === state.step}`;
  for (const button of all("[data-tool]")) button.ariaPressed = `${button.dataset.tool === state.tool}`;
  Object.assign(byId("fault"), { hidden: !state.fault, textContent: state.fault });
  byId("saved").textContent = !state.unsaved ? "Saved" : state.fault ? "Not saved" : "Saving…";
  byId("hint").textContent = state.remark || hint();
  byId("marks").ariaBusy = `${areStale()}`;
  byId("threshold-value").textContent = state.threshold.toFixed(2);
  field("undo").disabled = !past.length;
  field("redo").disabled = !future.length;
  field("accept").disabled = !acceptable();
  for (const show of [showImages, showClasses, showCount, showEstimate, showJob]) show();
}

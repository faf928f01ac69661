// Starts the page, and keeps it in step with the server.

import "./keys.js";
import "./wheel.js";
import { showActions } from "./actions.js";
import { followAudit, showAudit } from "./audit.js";
import { showChannels } from "./channels.js";
import { showClasses } from "./classes.js";
import { showCounting } from "./counting.js";
import { all, byId } from "./dom.js";
import { draw } from "./drawing.js";
import { followGallery, showGallery } from "./gallery.js";
import { showGroups } from "./groups.js";
import { hint } from "./hint.js";
import { showImages } from "./images.js";
import { showJob } from "./jobs.js";
import { followMarks } from "./labels.js";
import { showMarking } from "./marking.js";
import { recall, remember } from "./memory.js";
import { display, goToStep, openImage, openWhole, usableImages } from "./navigation.js";
import { showNotes } from "./notes.js";
import { followProposals, shownProposals } from "./proposals.js";
import { showReport } from "./report.js";
import { showScale } from "./scale.js";
import { ask, follower, isBehind, pause, readStatus } from "./server.js";
import { changed, classes, onChange, state } from "./state.js";
import { camera, fit, isLoading, isMoving, viewer } from "./viewer.js";

let facts = { folder: "", listing: "", opensAudit: false, images: /** @type {Picture[]} */ ([]) };

async function loadSummary() {
  const summary = /** @type {Summary} */ (await ask("summary"));
  if (facts.listing !== state.status.listing) facts = await ask("facts");
  if (summary.settings.threshold !== state.summary.settings?.threshold && !state.unsaved)
    state.threshold = summary.settings.threshold;
  Object.assign(state, { summary, images: facts.images, folder: facts.folder, listing: facts.listing });
  document.title = `${facts.folder} – equisvm`;
  byId("folder").textContent = facts.folder;
  const same = usableImages().find(({ id }) => id === state.picture.id);
  if (same) state.picture = same;
  else if (state.picture.id) openWhole(usableImages()[0].id);
}

const followSummary = follower(() => [state.status.job?.is_running], loadSummary);

/** Where this folder was left, or else where there is most to see. */
function begin() {
  const [kept, { settings, files, count }] = [recall(), state.summary];
  const most = classes().reduce((best, each) => (each.marks > best.marks ? each : best));
  Object.assign(state, {
    chosenClass: kept?.chosenClass ?? most.id,
    tool: kept?.tool ?? (most.marks || settings.model ? most.kind : "point"),
    looks: kept?.looks ?? {},
  });
  const marked = usableImages().find(({ file, plane }) => files[file]?.series[plane?.series ?? 0]?.marks);
  if (kept && usableImages().some(({ id }) => id === kept.place.image)) {
    openImage(kept.place.image);
    fit(kept.place.box);
  } else openWhole((marked ?? usableImages()[0]).id);
  goToStep(facts.opensAudit ? "audit" : (kept?.step ?? (count || settings.model ? "count" : "mark")));
}

function showFrame() {
  // The viewer keeps its size while it is out of sight, and so its place.
  for (const part of all("[data-in]"))
    part.classList.toggle("elsewhere", !part.dataset.in?.includes(state.step));
  for (const button of all("[data-step]")) button.ariaPressed = `${button.dataset.step === state.step}`;
  Object.assign(byId("fault"), { hidden: !state.fault, textContent: state.fault });
  byId("saved").textContent = !state.unsaved ? "Saved" : state.fault ? "Not saved" : "Saving…";
  byId("hint").textContent = state.remark || hint();
  byId("hint").className = state.remark ? "remark" : "";
  byId("marks").ariaBusy = `${isBehind() || isLoading() || isMoving()}`;
}

async function poll() {
  try {
    await readStatus();
    if (state.fault && !state.unsaved) state.fault = "";
  } catch (error) {
    state.fault ||= /** @type {Error} */ (error).message;
  }
  if (byId("fault").textContent !== state.fault || isBehind()) changed();
}

for (const button of all("[data-step]")) button.onclick = () => goToStep(button.dataset.step ?? "");
Object.assign(window, { equisvm: { state, camera, shownProposals } }); // For the console, and for tests.
await readStatus();
await loadSummary();
begin();
onChange(followMarks, followProposals, followSummary, followGallery, followAudit, display, draw, remember);
onChange(showFrame, showActions, showImages, showChannels, showScale, showClasses, showMarking, showNotes);
onChange(showJob, showCounting, showGallery, showGroups, showAudit, showReport);
viewer.addHandler("update-viewport", draw);
viewer.addHandler("animation", showScale);
viewer.addHandler("animation-finish", changed);
viewer.addHandler("after-resize", changed);
changed();
for (;;) {
  await pause(500);
  await poll();
}

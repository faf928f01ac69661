import { loadAudit } from "./audit.js";
import { all, byId, field } from "./dom.js";
import { draw } from "./drawing.js";
import { redo, showKeys, undo } from "./keys.js";
import { changeClass, reload } from "./labels.js";
import { nextPlace, open } from "./navigation.js";
import { showPanels } from "./panels.js";
import { acceptAll, forget, refresh } from "./proposals.js";
import { ask, pause, remark, STOPPED } from "./server.js";
import { changed, currentClass, onChange, state } from "./state.js";
import { viewer } from "./viewer.js";

/** @param {string} step */
function goToStep(step) {
  state.step = step;
  forget();
  changed();
  if (step === "audit" && state.status?.hasAudit) loadAudit();
}

async function readStatus() {
  const [before, status] = [state.status, /** @type {Status} */ (await ask("status"))];
  state.status = status;
  if (state.fault === STOPPED) state.fault = "";
  if (status.revision > state.revision && !state.unsaved) await reload();
  const hasEnded = JSON.stringify(before?.job) !== JSON.stringify(status.job) && !status.job?.is_running;
  if (hasEnded && state.step === "audit" && status.hasAudit) await loadAudit();
  if (JSON.stringify(before) !== JSON.stringify(status)) changed();
}

/** @param {string | undefined} kind */
const startJob = (kind) =>
  ask("job", { kind, format: field("format").value, threshold: state.threshold })
    .then(readStatus)
    .catch(remark);

for (const button of all("[data-step]")) button.onclick = () => goToStep(button.dataset.step ?? "");
for (const button of all("[data-job]")) button.onclick = () => startJob(button.dataset.job);
for (const button of all("[data-tool]"))
  button.onclick = () => Object.assign(state, { tool: button.dataset.tool }) && changed();
const cancel = () => ask("job/cancel", {}).catch(remark);
for (const [id, act] of Object.entries({
  undo,
  redo,
  cancel,
  accept: acceptAll,
  next: nextPlace,
  "show-keys": showKeys,
}))
  byId(id).onclick = act;
field("threshold").oninput = () => {
  state.threshold = field("threshold").valueAsNumber;
  changed();
};
byId("class-form").onsubmit = (event) => {
  event.preventDefault();
  const name = field("class-name").value.trim();
  if (!name) return;
  if (event.submitter?.id === "rename-class") changeClass({ name: currentClass().name, renamed: name });
  else {
    changeClass({ name });
    state.chosenClass = state.classes.findIndex((each) => each.name === name);
  }
  field("class-name").value = "";
  field("class-name").blur();
};

const facts = await ask("facts");
state.images = facts.images;
document.title = `${facts.folder} – equisvm`;
byId("folder").textContent = facts.folder;
byId("format").append(
  ...facts.formats.map((/** @type {string} */ name) => new Option(name, name, false, name === "csv")),
);
const last = Number(location.hash.slice(1)) - 1;
await open(state.images[last]?.fault === null ? last : state.images.findIndex(({ fault }) => !fault));
const sample = state.entries.marks[0];
state.tool = sample?.box ? "box" : sample?.outline ? "outline" : "point";
for (const listener of [draw, showPanels, refresh]) onChange(listener);
viewer.addHandler("update-viewport", draw);
viewer.addHandler("animation-finish", changed);
viewer.addHandler("after-resize", changed);
await readStatus();
goToStep(facts.opensAudit ? "audit" : "label");

for (;;) {
  await pause(500);
  await readStatus().catch(() => {
    state.fault ||= STOPPED;
    changed();
  });
}

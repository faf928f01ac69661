// Long jobs: starting them, their progress, and what they give to download.

import { all, byId, field, fill, make } from "./dom.js";
import { ask, readStatus, remark } from "./server.js";
import { state } from "./state.js";

/** The job that this tab began, and the step in which it did. */
let own = { id: "", step: "", isFetched: false };

/** A file's name says which run or audit it is from. @param {string} what @param {string} from @param {string[]} reasons @param {string} suffix */
export const fileName = (what, from, reasons, suffix) =>
  `${[state.folder, what, from, reasons.length ? "out-of-date" : ""].filter(Boolean).join("-")}.${suffix}`;

/** @param {string} address */
function linkTo(address) {
  const { count, settings } = state.summary;
  const [what, suffix] = (address.split("/").at(-1) ?? "").split(".");
  const download = suffix
    ? fileName(what, count ? `run-${settings.run}` : "", count?.reasons ?? [], suffix)
    : fileName("model", what, [], "safetensors");
  return make("a", { href: address, download }, download);
}

/** @param {string | undefined} kind */
async function start(kind) {
  try {
    own = {
      id: await ask("job", { kind, format: field("format").value }),
      step: state.step,
      isFetched: false,
    };
    await readStatus();
    byId("right").scrollTo(0, 0);
  } catch (error) {
    remark(error);
  }
}

export function showJob() {
  const { job } = state.status;
  const isRunning = Boolean(job?.is_running);
  for (const button of all("[data-job]")) button.disabled = isRunning || state.unsaved > 0;
  byId("job").hidden = !job || !(isRunning || (job.id === own.id && own.step === state.step));
  if (!job) return;
  byId("job-running").hidden = !isRunning;
  byId("job-progress").setAttribute("value", `${job.share}`);
  const step = job.step.split(": ").at(-1) || job.title;
  const text = isRunning
    ? `${step[0].toUpperCase()}${step.slice(1)}… ${job.time_left}`
    : (job.outcome ?? job.fault ?? "");
  byId("job-text").className = job.fault ? "stale" : "";
  fill("job-text", [job.id, text], () => [text, " ", ...(job.download ? [linkTo(job.download)] : [])]);
  fill("job-notes", job.notes, () => job.notes.map((note) => make("li", {}, note)));
  if (job.download && job.id === own.id && !own.isFetched) {
    own.isFetched = true;
    linkTo(job.download).click();
  }
}

for (const button of all("[data-job]")) button.onclick = () => start(button.dataset.job);
byId("cancel").onclick = () => ask("job/cancel", {}).catch(remark);

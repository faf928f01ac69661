// The report of the chosen audit, and its downloads.

import { byId } from "./dom.js";
import { fileName } from "./jobs.js";
import { state } from "./state.js";

const frame = /** @type {HTMLIFrameElement} */ (byId("report-page"));
const FILES = { html: "report", csv: "corrected-counts", svg: "comparison" };
let shown = "";

export function showReport() {
  if (state.step !== "report") return;
  const audit = state.summary.hasAudit ? state.audit : null;
  frame.hidden = !audit?.totals.length;
  byId("no-report").textContent = frame.hidden
    ? "The report needs an audit. Go to Audit, and check its plots."
    : "";
  for (const [suffix, what] of Object.entries(FILES)) {
    const download = fileName(
      what,
      audit?.number ? `audit-${audit.number}` : "",
      audit?.reasons ?? [],
      suffix,
    );
    Object.assign(byId(`get-${suffix}`), {
      download,
      hidden: frame.hidden || (suffix === "svg" && !audit?.hasFigure),
    });
  }
  if (frame.hidden || shown === JSON.stringify(audit)) return;
  shown = JSON.stringify(audit);
  byId("report").ariaBusy = "true";
  frame.src = `reports/html?${Date.now()}`;
}

frame.onload = () => byId("report").removeAttribute("aria-busy");

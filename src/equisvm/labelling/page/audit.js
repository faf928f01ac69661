// The audit's panel: the counts of the open plot, the grid of all plots, and the corrected totals.

import { all, byId, field, fill, make, offer, provenance, swatch, table, when, whole } from "./dom.js";
import { openImage } from "./navigation.js";
import { send, setSettings } from "./outbox.js";
import { closeMenu, countsOf } from "./plot.js";
import { ask, follower, remark } from "./server.js";
import { grown } from "./shapes.js";
import { changed, state } from "./state.js";
import { goTo } from "./viewer.js";

const isOpen = () => ["audit", "report"].includes(state.step) && state.summary.hasAudit;

export const followAudit = follower(
  () => (isOpen() ? [state.step, state.status.job?.is_running, state.status.plots] : null),
  async (isCurrent) => {
    const audit = /** @type {Audit} */ (await ask("audit"));
    if (!isCurrent()) return false;
    state.audit = audit;
    if (state.step === "audit" && state.plot?.audit !== audit.number)
      await openPlot(Math.max(audit.counts.indexOf(null), 0));
  },
);

/** @param {number} number */
async function openPlot(number) {
  const { audit } = state;
  const plot = /** @type {Plot} */ ({ ...(await ask(`audit/${number}`)), number, audit: audit?.number });
  if (!audit || state.step !== "audit") return;
  state.plot = plot;
  closeMenu();
  if (plot.image && openImage(plot.image)) goTo(grown(plot.box, 0.7 * plot.objectSize));
  else field("plot-picture").src = `audit/${number}/picture?of=${audit.number}`;
  const counts = audit.counts[number] ?? countsOf(plot);
  const fields = audit.classes.map(({ name, colour }, label) => {
    const input = make("input", { type: "number", min: "0", required: true, value: `${counts[label]}` });
    return make("label", { className: "line" }, swatch(colour), make("span", {}, name), input);
  });
  byId("plot-counts").replaceChildren(...fields);
  fields[0].querySelector("input")?.select();
  changed();
}

/** @param {Audit} audit */
function showPlots({ counts }) {
  const { plot } = state;
  const checked = counts.filter(Boolean).length;
  byId("plot-title").textContent = plot ? `Plot ${plot.number + 1} of ${counts.length}, in ${plot.name}` : "";
  fill("plots", [counts, plot?.number], () =>
    counts.map((own, index) => {
      const button = {
        className: own ? "checked" : "",
        ariaPressed: `${index === plot?.number}`,
        title: `Plot ${index + 1}${own ? `: ${own.join(", ")}` : ""}`,
        onclick: () => openPlot(index).catch(remark),
      };
      return make(
        "button",
        button,
        make("small", {}, `${index + 1}`),
        own ? whole(own.reduce((a, b) => a + b)) : "·",
      );
    }),
  );
  const isComplete = checked === counts.length;
  byId("audit-progress").className = isComplete ? "complete" : "quiet";
  byId("audit-progress").textContent = isComplete
    ? `The audit is complete: all ${counts.length} plots are checked. Go on to Report.`
    : `${checked} of ${counts.length} plots are checked.`;
}

/** @param {Audit} audit */
function totalsOf(audit) {
  const { classes, totals, notes } = audit;
  const rows = totals.map(({ estimate, low, high, detected }, label) => [
    classes[label].name,
    make("strong", {}, whole(estimate)),
    `${whole(low)} to ${whole(high)}`,
    whole(detected),
  ]);
  const more = Math.min(...totals.map((each) => each.more_plots));
  return [
    ...(rows.length
      ? [make("h2", {}, "Corrected totals"), table(["", "total", "95% interval", "before"], rows)]
      : []),
    ...provenance(audit),
    make(
      "p",
      { className: "quiet" },
      rows.length && more ? `About ${whole(more)} more plots would halve an interval.` : "",
    ),
    make(
      "ul",
      { className: "notes" },
      ...(state.step === "audit" ? notes : []).map((note) => make("li", {}, note)),
    ),
  ];
}

export function showAudit() {
  const [{ audits, settings, hasAudit }, audit] = [state.summary, isOpen() ? state.audit : null];
  byId("first-audit").hidden = byId("audit-about").hidden = hasAudit;
  byId("audit-work").hidden = !audit || state.step !== "audit";
  byId("audit-results").hidden = !audit;
  byId("plot-picture").hidden = state.step !== "audit" || state.plot?.image !== null;
  if (state.step !== "audit") closeMenu();
  if (!audit) return;
  showPlots(audit);
  fill("totals", [audit, state.step], () => totalsOf(audit));
  /** @type {[unknown, string][]} */
  const made = audits.toReversed().map(({ number, time }) => [number, `Audit ${number}: ${when(time)}`]);
  offer(
    "audit",
    audit.number ? made : [[0, "The audit that was named"], ...made],
    audit.number && settings.audit,
  );
  byId("audit-row").hidden = field("audit").childElementCount < 2;
}

field("audit").onchange = () =>
  Number(field("audit").value) && setSettings({ audit: Number(field("audit").value) });
/** A second Enter must not pass the next plot unseen. */
let isSaving = false;

byId("plot-form").onsubmit = async (event) => {
  event.preventDefault();
  const { plot, audit } = state;
  if (!plot || !audit || isSaving) return;
  isSaving = true;
  const counts = all("#plot-counts input").map(({ value }) => Number(value));
  if (await send(`audit/${plot.number}?of=${plot.audit}`, counts)) {
    audit.counts[plot.number] = counts;
    if (audit.counts.includes(null)) await openPlot(audit.counts.indexOf(null)).catch(remark);
  }
  isSaving = false;
  changed();
};

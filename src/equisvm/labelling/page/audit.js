// Checking the plots of an audit.

import { all, byId, field, make, whole } from "./dom.js";
import { ask } from "./server.js";

let audit = /** @type {Audit | null} */ (null);
let plot = 0;

/** @param {unknown} error */
const showFault = (error) =>
  byId("totals").replaceChildren(
    make("p", { role: "alert" }, `Not saved. ${/** @type {Error} */ (error).message}`),
  );

/** @param {string} name @param {Total} total */
function describe(name, { detected, estimate, low, high, plots, more_plots: more }) {
  const halved = more ? ` About ${whole(more)} more would halve the interval.` : "";
  return [
    make(
      "p",
      {},
      make("strong", {}, whole(estimate)),
      ` ${name}, with a 95% interval of ${whole(low)} to ${whole(high)}`,
    ),
    make("p", {}, `The detector counted ${whole(detected)}, and ${plots} plots are checked.${halved}`),
  ];
}

/** The fields start empty: a count that is filled in already invites agreement. @param {number} number */
function show(number) {
  if (!audit) return;
  const { classes, counts, totals, notes, folder } = audit;
  plot = number;
  Object.assign(field("plot-picture"), {
    hidden: false,
    src: `audit/${plot}/picture?${encodeURIComponent(folder)}`,
  });
  byId("plot-form").hidden = false;
  byId("plot-title").textContent = `Plot ${plot + 1} of ${counts.length}`;
  const inputs = classes.map((name, label) =>
    make(
      "label",
      {},
      name,
      make("input", { type: "number", min: "0", required: true, value: `${counts[plot]?.[label] ?? ""}` }),
    ),
  );
  byId("plot-counts").replaceChildren(...inputs);
  const buttons = counts.map((own, index) =>
    make(
      "button",
      { className: own ? "checked" : "", ariaPressed: `${index === plot}`, onclick: () => show(index) },
      `${index + 1}`,
    ),
  );
  byId("plots").replaceChildren(...buttons);
  const isEarly = counts.filter(Boolean).length < Math.min(8, counts.length);
  const remarks = isEarly ? ["Check them in order. A total appears after eight."] : notes;
  byId("totals").replaceChildren(
    ...Object.entries(totals).flatMap((each) => describe(...each)),
    ...remarks.map((note) => make("p", {}, note)),
  );
  byId("report").hidden = !Object.keys(totals).length;
  inputs[0].querySelector("input")?.select();
}

export async function loadAudit() {
  try {
    audit = await ask("audit");
    show(Math.max(audit?.counts.indexOf(null) ?? 0, 0));
  } catch (error) {
    byId("totals").replaceChildren(make("p", { role: "alert" }, /** @type {Error} */ (error).message));
  }
}

byId("plot-form").onsubmit = async (event) => {
  event.preventDefault();
  try {
    const saved = /** @type {Audit} */ (
      await ask(
        `audit/${plot}`,
        all("#plot-counts input").map(({ value }) => Number(value)),
      )
    );
    audit = saved;
    show(saved.counts.includes(null) ? saved.counts.indexOf(null) : plot);
  } catch (error) {
    showFault(error);
  }
};

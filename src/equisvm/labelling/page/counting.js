// Where the totals come from, the measurements, and the choice of model and run.

import { byId, field, figure, fill, make, offer, plural, provenance, table, when, whole } from "./dom.js";
import { send, setSettings } from "./outbox.js";
import { forgetProposals } from "./proposals.js";
import { remark } from "./server.js";
import { state } from "./state.js";

const MOST_BYTES = 256 * 2 ** 20;
const UNITS = /** @type {Record<string, string>} */ ({ um: "µm", um2: "µm²", m: "m", m2: "m²" });

function showOrigin() {
  const { count, files } = state.summary;
  fill("origin", count, () => {
    if (!count) return [];
    const images = Object.keys(files).length;
    const covered = count.covered < images ? `In ${whole(count.covered)} of ${images} images. ` : "";
    const parts = provenance({ ...count, origin: covered + count.origin });
    if (!count.overlapping) return parts;
    const text = `${whole(count.overlapping)} photographs overlap, so a total would count objects twice. Stitch them into a mosaic.`;
    const onclick = () => setSettings({ distinct_photos: true });
    return [
      make("p", { className: "stale" }, text),
      make("button", { onclick }, "They show different things"),
      ...parts,
    ];
  });
}

/** Such as "Area, µm²". Null if there is the same in true units. @param {string} column @param {object} columns */
function titleOf(column, columns) {
  if (column.startsWith("total_") || Object.keys(UNITS).some((unit) => `${column}_${unit}` in columns))
    return null;
  if (column.startsWith("mean_")) return `Brightness of ${column.slice(5).replace(/^\d+$/, "channel $&")}`;
  const [, name, unit] = column.match(/^(.*?)(?:_(u?m2?))?$/) ?? [];
  const words = name[0].toUpperCase() + name.slice(1).replace("_", " ");
  return name === "roundness" ? words : `${words}, ${UNITS[unit] ?? (name === "area" ? "px²" : "px")}`;
}

function showMeans() {
  const { means } = state.summary;
  byId("measure-all").hidden = Boolean(means);
  fill("means", means, () => {
    const tables = Object.entries(means ?? {}).map(([name, columns]) => {
      const rows = Object.entries(columns).flatMap(([column, [mean, deviation]]) => {
        const title = titleOf(column, columns);
        return title ? [[title, figure(mean), figure(deviation)]] : [];
      });
      return table([`${name} (${whole(Object.values(columns)[0]?.[2] ?? 0)})`, "mean", "SD"], rows);
    });
    const text =
      "Of the objects in the totals above that the image's edge does not cut. Points have no size.";
    return means ? [...tables, make("p", { className: "quiet" }, text)] : [];
  });
}

export function showCounting() {
  const { formats, models, runs, settings } = state.summary;
  showOrigin();
  showMeans();
  offer("format", Object.entries(formats));
  /** @type {[unknown, string][]} */
  const saved = models
    .toReversed()
    .map(({ number, openedFrom, marks, time }) => [
      number,
      `Model ${number}: ${openedFrom ?? when(time)}, ${plural(marks, "mark")}`,
    ]);
  offer("model", [["", "Learn from my marks"], ...saved], settings.model ?? "");
  /** @type {[unknown, string][]} */
  const made = runs
    .toReversed()
    .map(({ number, time, images }) => [number, `Run ${number}: ${when(time)}, ${plural(images, "image")}`]);
  offer("run", made, settings.run);
  byId("run-row").hidden = runs.length < 2 || state.step !== "count";
}

for (const kind of ["model", "run"])
  field(kind).onchange = () => {
    forgetProposals();
    setSettings({ [kind]: Number(field(kind).value) || null });
  };
byId("open-model").onclick = () => field("model-file").click();
field("model-file").onchange = async () => {
  const [file] = field("model-file").files ?? [];
  if (file.size > MOST_BYTES) remark(`${file.name} is too large to be a model of equisvm.`);
  else if (await send(`models?name=${encodeURIComponent(file.name)}`, file))
    remark(`${file.name} is open. Under Count, it searches all images.`);
  field("model-file").value = "";
};

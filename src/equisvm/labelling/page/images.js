// The list of images, with a row for each file and series, and sliders for depth and time.

import { all, byId, fill, make, showValue, whole } from "./dom.js";
import { openPlane, openWhole, usableImages } from "./navigation.js";
import { showsRun, state } from "./state.js";

const AXES = /** @type {const} */ (["depth", "time"]);
let [rows, shown] = [/** @type {Picture[]} */ ([]), /** @type {unknown[]} */ ([])];

/** @param {Picture} picture */
const rowOf = ({ file, plane }) => `${file} ${plane?.series ?? 0}`;

/** @param {Picture} picture */
function stateOf({ file, fault, plane }) {
  const own = state.summary.files[file]?.series[plane?.series ?? 0];
  if (fault || !own) return "unreadable";
  if (showsRun()) return state.summary.files[file].isCounted ? whole(own.count) : "not searched yet";
  const done = own.done > 0.999 ? "done" : own.done ? `${Math.ceil(99 * own.done)}% done` : "";
  return [own.marks ? whole(own.marks) : "", done].filter(Boolean).join(" · ");
}

function buildRows() {
  rows = [
    ...new Map(state.images.toReversed().map((picture) => [rowOf(picture), picture])).values(),
  ].reverse();
  return rows.map(({ id, name, series, fault }) => {
    const title = make("span", {}, series ? `${name}: ${series}` : name);
    return make(
      "li",
      {},
      make("button", { title: fault ?? "", onclick: () => openWhole(id) }, title, make("small", {})),
    );
  });
}

export function showImages() {
  const now = [state.images, state.summary, rowOf(state.picture), showsRun()];
  fill("images", state.listing, buildRows);
  showPlanes();
  if (now.every((each, index) => each === shown[index])) return;
  byId("images-legend").textContent = showsRun() ? `objects in run ${state.summary.settings.run}` : "marks";
  for (const [index, button] of all("#images button").entries()) {
    const isOpen = rowOf(rows[index]) === now[2];
    button.ariaPressed = `${isOpen}`;
    button.children[1].textContent = stateOf(rows[index]);
    if (isOpen && now[2] !== shown[2]) button.scrollIntoView({ block: "nearest" });
  }
  shown = now;
}

function showPlanes() {
  const { plane } = state.picture;
  const planes = plane ? usableImages().filter((each) => rowOf(each) === rowOf(state.picture)) : [];
  const axes = AXES.filter((axis) => planes.at(-1)?.plane?.[axis]);
  fill("planes", [rowOf(state.picture), planes.length], () =>
    axes.map((axis) => {
      const input = make("input", {
        type: "range",
        id: axis,
        min: "0",
        max: `${planes.at(-1)?.plane?.[axis]}`,
      });
      input.oninput = () => {
        const wanted = { ...state.picture.plane, [axis]: input.valueAsNumber };
        const found = planes.find((each) => AXES.every((own) => each.plane?.[own] === wanted[own]));
        if (found) openPlane(found.id);
      };
      return make(
        "label",
        { className: "line" },
        axis === "depth" ? "Depth" : "Time",
        input,
        make("output", {}),
      );
    }),
  );
  for (const axis of axes) {
    const input = /** @type {HTMLInputElement} */ (byId(axis));
    showValue(input, plane?.[axis]);
    /** @type {Element} */ (input.nextElementSibling).textContent =
      `${Number(input.value) + 1} of ${Number(input.max) + 1}`;
  }
}

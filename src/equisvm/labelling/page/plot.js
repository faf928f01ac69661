// One plot of an audit on the image. The user clicks what is missed or wrong, and the page counts.

import { ALARM, at, canvas, circle, cross, pen, REACH, rectangle, stroke } from "./canvas.js";
import { all, byId, make, swatch } from "./dom.js";
import { send } from "./outbox.js";
import { distance, holds, middle } from "./shapes.js";
import { changed, state } from "./state.js";
import { camera } from "./viewer.js";

/** @typedef {Plot["detections"][number]} Detection */

/** @param {Plot} plot @param {Detection} detection */
const sizeOf = ({ objectSize }, { box }) => Math.min(box[2] - box[0], box[3] - box[1]) || objectSize;

/** Its class after the user's clicks, or null if it is no object. @param {Plot} plot @param {Detection} detection */
function trueLabel({ clicks }, { id, label }) {
  const click = clicks.find(({ detection }) => detection === id);
  return click ? click.label : label;
}

/** Of each class. @param {Plot} plot */
export function countsOf(plot) {
  const detected = plot.detections.filter(({ isInside }) => isInside).map((each) => trueLabel(plot, each));
  const missed = plot.clicks.filter(({ detection }) => detection === null).map(({ label }) => label);
  return (state.audit?.classes ?? []).map(
    (_, index) => [...detected, ...missed].filter((label) => label === index).length,
  );
}

export function drawPlot() {
  const [{ plot, audit }, { zoom }] = [state, camera()];
  if (!plot || !audit) return;
  const [shade, frame] = [new Path2D(), new Path2D()];
  shade.rect(0, 0, canvas.clientWidth, canvas.clientHeight);
  for (const box of plot.ground) shade.rect(...rectangle(box));
  Object.assign(pen, { fillStyle: "#0006" }).fill(shade, "evenodd");
  frame.rect(...rectangle(plot.box));
  stroke(frame, "#fff");
  if (state.isBare) return;
  for (const detection of plot.detections) {
    const [path, label, centre] = [new Path2D(), trueLabel(plot, detection), middle(detection.box)];
    const radius = Math.max((sizeOf(plot, detection) / 2) * zoom, 5);
    if (label === null) cross(path, centre, 0.6 * radius);
    else circle(path, centre, 1.5);
    if (label !== null && detection.isInside) circle(path, centre, radius);
    stroke(path, label === null ? ALARM : detection.isInside ? audit.classes[label].colour : "#bbb");
  }
  for (const { point, label } of plot.clicks.filter(({ detection }) => detection === null)) {
    const [x, y] = at(point);
    stroke(new Path2D(`M${x - 9} ${y}h18M${x} ${y - 9}v18`), audit.classes[label ?? 0].colour);
  }
}

export const closeMenu = () => Object.assign(byId("plot-menu"), { hidden: true });

/** @param {Point} point @param {boolean} rejects whether it was a right click */
export function clickPlot(point, rejects) {
  const [{ plot, audit }, reach, wasAsking] = [state, REACH / camera().zoom, !byId("plot-menu").hidden];
  closeMenu();
  if (!plot || !audit || wasAsking) return;
  const missed = plot.clicks.find(
    (each) => each.detection === null && distance(each.point, point) < 1.5 * reach,
  );
  /** @param {Detection} each */
  const gap = (each) => distance(middle(each.box), point) / Math.max(0.4 * sizeOf(plot, each), reach);
  const [detection] = plot.detections
    .filter((each) => each.isInside && gap(each) < 1)
    .sort((a, b) => gap(a) - gap(b));
  /** @param {number | null} label */
  function decide(label) {
    if (!plot) return;
    plot.clicks = plot.clicks.filter((each) =>
      detection && !missed ? each.detection !== detection.id : each !== missed,
    );
    if (!missed && label !== (detection?.label ?? null))
      plot.clicks.push({ point, label, detection: detection?.id ?? null });
    for (const [index, input] of all("#plot-counts input").entries())
      input.value = `${countsOf(plot)[index]}`;
    closeMenu();
    send(`audit/${plot.number}/clicks?of=${plot.audit}`, plot.clicks);
    all("#plot-counts input")[0].focus();
    changed();
  }
  if (missed || (detection && rejects)) decide(null);
  else if (rejects || !(detection || plot.ground.some((box) => holds(box, point)))) return;
  else if (audit.classes.length === 1) decide(detection && trueLabel(plot, detection) !== null ? null : 0);
  else openMenu(point, audit, detection ? trueLabel(plot, detection) : null, decide);
}

/** @param {Point} point @param {Audit} audit @param {number | null} current @param {(label: number | null) => void} decide */
function openMenu(point, { classes }, current, decide) {
  const menu = Object.assign(byId("plot-menu"), { hidden: false });
  menu.replaceChildren(
    ...classes.map(({ name, colour }, label) =>
      make(
        "button",
        { ariaPressed: `${label === current}`, onclick: () => decide(label) },
        swatch(colour),
        name,
      ),
    ),
    make("button", { onclick: () => decide(null) }, "✕ no object"),
  );
  const [x, y] = at(point);
  menu.style.left = `${x + 30 + menu.offsetWidth < canvas.clientWidth ? x + 30 : x - 30 - menu.offsetWidth}px`;
  menu.style.top = `${Math.max(Math.min(y - 20, canvas.clientHeight - menu.offsetHeight), 0)}px`;
}

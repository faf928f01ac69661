// The canvas over the image, and strokes on it in the image's pixels.

import { byId } from "./dom.js";
import { camera } from "./viewer.js";

export const canvas = /** @type {HTMLCanvasElement} */ (byId("marks"));
export const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
/** How near to a handle or a point the pointer must be, in the screen's pixels. */
export const REACH = 8;
export const ALARM = "#ff6b6b";

let [x, y, zoom] = [0, 0, 1];

export function clear() {
  ({ x, y, zoom } = camera());
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
}

/** On the screen. @param {Point} point @returns {Point} */
export const at = (point) => [(point[0] - x) * zoom, (point[1] - y) * zoom];

/** @param {Box} box @returns {Box} */
export const rectangle = (box) => [
  ...at([box[0], box[1]]),
  (box[2] - box[0]) * zoom,
  (box[3] - box[1]) * zoom,
];

/** @param {Path2D} path @param {Point} centre @param {number} radius on the screen */
export function circle(path, centre, radius) {
  const [cx, cy] = at(centre);
  path.moveTo(cx + radius, cy);
  path.arc(cx, cy, radius, 0, 2 * Math.PI);
}

/** @param {Path2D} path @param {Point} centre @param {number} arm on the screen */
export function cross(path, centre, arm) {
  const [cx, cy] = at(centre);
  path.addPath(
    new Path2D(`M${cx - arm} ${cy - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`),
  );
}

/** Over a dark edge, so that it shows on any ground. @param {Path2D} path @param {string} colour @param {number[]} dashes */
export function stroke(path, colour, dashes = []) {
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: "#0008", lineWidth: 3.4 }).stroke(path);
  Object.assign(pen, { strokeStyle: colour, lineWidth: 2.2 }).stroke(path);
}

/** @param {MouseEvent} event @returns {Point} */
export function inImage(event) {
  const [now, { left, top }] = [camera(), canvas.getBoundingClientRect()];
  return [now.x + (event.clientX - left) / now.zoom, now.y + (event.clientY - top) / now.zoom];
}

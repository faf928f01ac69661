// The pixel size, the scale bar and the minimap.

import { lookQuery } from "./channels.js";
import { byId, field, figure, showValue } from "./dom.js";
import { setSettings } from "./outbox.js";
import { changed, isMarking, state } from "./state.js";
import { camera, coarsestLevel, inView, onScreen, pan } from "./viewer.js";

const MINIMAP = 150;
const UNITS = /** @type {const} */ ([
  [1e3, "km"],
  [1, "m"],
  [1e-2, "cm"],
  [1e-3, "mm"],
  [1e-6, "µm"],
  [1e-9, "nm"],
]);
const minimap = /** @type {HTMLCanvasElement} */ (byId("minimap"));
const overview = Object.assign(new Image(), { onload: changed });

/** @param {number} metres */
function inUnits(metres) {
  const [size, unit] = UNITS.find(([each]) => metres >= 0.1 * each * (each > 1e-6 ? 9.99 : 1)) ?? UNITS[5];
  return `${figure(metres / size)} ${unit}`;
}

/** @param {number} pixels */
export const lengthOf = (pixels) =>
  state.pixelSize ? inUnits(pixels * state.pixelSize) : `${figure(pixels)} px`;

export function showScale() {
  const [bar, perPixel, { zoom }] = [byId("scale-bar"), state.pixelSize ?? 1, camera()];
  const most = (140 / zoom) * perPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * ([5, 2].find((step) => step * power <= most) ?? 1);
  bar.style.width = `${(length / perPixel) * zoom}px`;
  bar.textContent = lengthOf(length / perPixel);
  showValue(field("pixel-size"), state.summary.settings.pixel_size);
  field("pixel-size").placeholder = state.pixelSize
    ? `${inUnits(state.pixelSize)} in the file`
    : "as in 0.65 um";
  showMinimap();
}

function showMinimap() {
  const [{ id, width, height }, view] = [state.picture, inView()];
  minimap.hidden = !isMarking() || (view[2] - view[0] > 0.99 * width && view[3] - view[1] > 0.99 * height);
  if (minimap.hidden) return;
  const source = `images/${id}/tiles/${coarsestLevel()}/0/0?${lookQuery(state.picture)}&of=${state.listing}`;
  if (overview.getAttribute("src") !== source) overview.src = source;
  const scale = MINIMAP / Math.max(width, height);
  Object.assign(minimap, { width: Math.max(width * scale, 8), height: Math.max(height * scale, 8) });
  const pen = /** @type {CanvasRenderingContext2D} */ (minimap.getContext("2d"));
  if (overview.complete && overview.naturalWidth)
    pen.drawImage(overview, 0, 0, minimap.width, minimap.height);
  /** @param {Box} box @returns {Box} */
  const scaled = ([left, top, right, bottom]) => [
    left * scale,
    top * scale,
    (right - left) * scale,
    (bottom - top) * scale,
  ];
  pen.fillStyle = "#58c4a370";
  for (const box of state.entries.done) pen.fillRect(...scaled(box));
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 4 }).strokeRect(...scaled(view));
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 }).strokeRect(...scaled(view));
}

/** @param {PointerEvent} event */
function goThere({ buttons, offsetX, offsetY }) {
  if (!buttons) return;
  const [scale, [left, top, right, bottom], { zoom }] = [
    state.picture.width / minimap.width,
    onScreen(),
    camera(),
  ];
  pan((offsetX * scale - (left + right) / 2) * zoom, (offsetY * scale - (top + bottom) / 2) * zoom, true);
}

minimap.onpointerdown = minimap.onpointermove = goThere;
field("pixel-size").onchange = () => {
  setSettings({ pixel_size: field("pixel-size").value.trim() || null });
  field("pixel-size").blur();
};

// The image under the marks.

import { byId } from "./dom.js";
import { ask, remark } from "./server.js";
import { grown, shared } from "./shapes.js";
import { changed, state } from "./state.js";

const TILE = 512;

export const viewer = OpenSeadragon({
  element: byId("viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  mouseNavEnabled: false,
  preserveViewport: true,
  animationTime: 0.25,
  maxZoomPixelRatio: 32,
  minZoomImageRatio: 0.5,
  visibilityRatio: 0.2,
  timeout: 600000, // The first overview of a mosaic reads all of it.
  imageLoaderLimit: 3, // That leaves the browser connections for saving.
});

viewer.addHandler("tile-load-failed", ({ tile }) => ask(tile.getUrl()).catch(remark));

let [shown, view, loading] = ["", /** @type {Box} */ ([0, 0, 1, 1]), 0];
export const isLoading = () => loading > 0;

/** How many times the coarsest tile is halved, which then shows the whole image. */
export const coarsestLevel = () =>
  Math.max(Math.ceil(Math.log2(Math.max(state.picture.width, state.picture.height) / TILE)), 0);

/** The viewport's unit is the image's pixel. @param {string} look the query that chooses channels and contrast */
export function showImage(look) {
  const { id, width, height } = state.picture;
  if (shown === `${id}?${look}`) return;
  // The same image stays in sight under the new one, so that a change of contrast does not flicker.
  const kept = shown.startsWith(`${id}?`) ? viewer.world.getItemAt(viewer.world.getItemCount() - 1) : null;
  shown = `${id}?${look}`;
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  /** @param {number} level @param {number} column @param {number} row */
  const getTileUrl = (level, column, row) =>
    `images/${id}/tiles/${maxLevel - level}/${column}/${row}?${look}`;
  loading += 1;
  viewer.addTiledImage({
    tileSource: { width, height, tileSize: TILE, minLevel: maxLevel - coarsestLevel(), maxLevel, getTileUrl },
    width,
    success: () => {
      const items = Array.from({ length: viewer.world.getItemCount() }, (_, k) => viewer.world.getItemAt(k));
      for (const item of items.slice(0, -1)) if (item !== kept) viewer.world.removeItem(item);
      if (!kept) fit(view);
      loading -= 1;
      changed();
    },
  });
}

/** @returns {Box} */
export const wholeImage = () => [0, 0, state.picture.width, state.picture.height];

/** Exactly this part. @param {Box} box */
export function fit(box) {
  view = box;
  viewer.viewport.fitBounds(new OpenSeadragon.Rect(box[0], box[1], box[2] - box[0], box[3] - box[1]), true);
  changed();
}

/** With a little of what lies around it. @param {Box} box */
export const goTo = (box) => fit(grown(box, 0.03 * Math.max(box[2] - box[0], box[3] - box[1])));

/** The image's pixel at the top left of the screen, and the screen's pixels to one of the image's. */
export function camera() {
  const { x, y, width } = viewer.viewport.getBounds(true);
  return { x, y, zoom: viewer.viewport.getContainerSize().x / width };
}

export const isMoving = () => !viewer.viewport.getBounds(true).equals(viewer.viewport.getBounds());

/** All that the screen shows, even past the image's edge. @returns {Box} */
export function onScreen() {
  const { x, y, width, height } = viewer.viewport.getBounds(true);
  return [x, y, x + width, y + height];
}

export const inView = () => shared(onScreen(), wholeImage());

/** So that a small move shows marks at once. */
export function aroundView() {
  const box = onScreen();
  return shared(grown(box, 0.08 * (box[2] - box[0])), grown(wholeImage(), 1e4)).map(Math.round);
}

/** In the screen's pixels. @param {number} dx @param {number} dy @param {boolean} atOnce */
export function pan(dx, dy, atOnce) {
  state.place = null;
  viewer.viewport.panBy(new OpenSeadragon.Point(dx, dy).divide(camera().zoom), atOnce).applyConstraints();
  changed();
}

/** @param {number} factor @param {Point} [about] */
export function zoom(factor, about) {
  state.place = null;
  viewer.viewport.zoomBy(factor, about && new OpenSeadragon.Point(...about)).applyConstraints();
  changed();
}

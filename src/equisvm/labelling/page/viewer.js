// The image under the marks.

import { byId } from "./dom.js";
import { ask, remark } from "./server.js";
import { shared } from "./shapes.js";
import { changed, state } from "./state.js";

const TILE = 512;

export const viewer = OpenSeadragon({
  element: byId("viewer"),
  drawer: "canvas",
  showNavigationControl: false,
  mouseNavEnabled: false,
  animationTime: 0.25,
  maxZoomPixelRatio: 32,
  minZoomImageRatio: 0.5,
  visibilityRatio: 0.2,
  timeout: 600000, // The first overview of a mosaic reads all of it.
  imageLoaderLimit: 3, // That leaves the browser connections for saving.
});

viewer.addHandler("tile-load-failed", ({ tile }) => ask(tile.getUrl()).catch(remark));

/** The viewport's unit is the image's pixel. @param {string} look the query that chooses bands and contrast */
export function showImage(look) {
  const { width, height } = state.images[state.image];
  const [image, maxLevel] = [state.image, Math.ceil(Math.log2(Math.max(width, height)))];
  const minLevel = Math.min(maxLevel, Math.log2(TILE));
  /** @param {number} level @param {number} column @param {number} row */
  const getTileUrl = (level, column, row) =>
    `images/${image}/tiles/${maxLevel - level}/${column}/${row}?${look}`;
  viewer.world.removeAll();
  return new Promise((success) => {
    viewer.addTiledImage({
      tileSource: { width, height, tileSize: TILE, minLevel, maxLevel, getTileUrl },
      width,
      success,
    });
  });
}

/** @returns {Box} */
export function wholeImage() {
  const { width, height } = state.images[state.image];
  return [0, 0, width, height];
}

/** @param {Box} box */
export function goTo([left, top, right, bottom]) {
  const [width, height] = [right - left, bottom - top];
  // The hint lies along the bottom.
  viewer.viewport.fitBounds(
    new OpenSeadragon.Rect(left - 0.03 * width, top - 0.03 * height, 1.06 * width, 1.12 * height),
    true,
  );
  changed();
}

/** The image's pixel at the top left of the screen, and the screen's pixels to one of the image's. */
export function camera() {
  const { x, y, width } = viewer.viewport.getBounds(true);
  return { x, y, zoom: viewer.viewport.getContainerSize().x / width };
}

export const isMoving = () => !viewer.viewport.getBounds(true).equals(viewer.viewport.getBounds());

/** The part of the image that is on the screen. */
export function inView() {
  const { x, y, width, height } = viewer.viewport.getBounds(true);
  return shared([x, y, x + width, y + height], wholeImage());
}

/** In the screen's pixels. @param {number} dx @param {number} dy @param {boolean} atOnce */
export function pan(dx, dy, atOnce) {
  state.place = null;
  viewer.viewport.panBy(new OpenSeadragon.Point(dx, dy).divide(camera().zoom), atOnce).applyConstraints();
}

/** @param {number} factor @param {Point} [about] */
export function zoom(factor, about) {
  state.place = null;
  viewer.viewport.zoomBy(factor, about && new OpenSeadragon.Point(...about)).applyConstraints();
}

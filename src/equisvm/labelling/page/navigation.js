// Going to a step, an image or a place.

import { lookQuery } from "./channels.js";
import { forgetProposals } from "./proposals.js";
import { ask, remark } from "./server.js";
import { grown } from "./shapes.js";
import { changed, classes, currentClass, state } from "./state.js";
import { fit, goTo, onScreen, showImage, wholeImage } from "./viewer.js";

/** Where the user was marking, while an audit has the viewer. */
let parked = /** @type {Place | null} */ (null);

export const whereMarking = () => parked ?? { image: state.picture.id, box: onScreen() };
export const usableImages = () => state.images.filter(({ fault }) => !fault);

export function display() {
  // A plot holds the objects of all depths.
  showImage(`${lookQuery(state.picture)}&of=${state.listing}&projected=${state.step === "audit"}`);
}

/** Gives whether it can be shown. @param {string} id */
export function openImage(id) {
  const picture = state.images.find((each) => each.id === id);
  if (!picture || picture.fault) {
    remark(picture?.fault ?? "That image is no longer in the folder.");
    return false;
  }
  if (id !== state.picture.id) {
    const entries = { marks: [], done: [], rejected: [] };
    Object.assign(state, { entries, selected: null, crowdOfMarks: null, pixelSize: null });
    forgetProposals();
  }
  Object.assign(state, { picture, place: null, spot: null });
  display();
  changed();
  return true;
}

/** @param {string} id */
export const openWhole = (id) => openImage(id) && goTo(wholeImage());

/** The same part of another plane. @param {string} id */
export function openPlane(id) {
  const view = onScreen();
  if (openImage(id)) fit(view);
}

/** @param {1 | -1} direction */
export function openNeighbour(direction) {
  const images = usableImages();
  const neighbour = images[images.findIndex(({ id }) => id === state.picture.id) + direction];
  if (neighbour) (neighbour.file === state.picture.file ? openPlane : openWhole)(neighbour.id);
}

/** Lead to one object. @param {Place} place */
export function showSpot({ image, box }) {
  if (state.step !== "mark") goToStep("count");
  if (!openImage(image)) return;
  state.spot = box;
  const size = Math.max(box[2] - box[0], state.objectSize, ...classes().map((each) => each.size ?? 0), 20);
  goTo(grown(box, 4 * size));
}

export async function nextPlace() {
  try {
    const place = await ask("next", { label: currentClass().id });
    if (!place) return remark("Every place is done. Go on to Count.");
    if (!openImage(place.image)) return;
    forgetProposals();
    goTo(place.box);
    state.place = place.box;
  } catch (error) {
    remark(error);
  }
}

/** @param {string} step */
export function goToStep(step) {
  if (step === state.step) return;
  const back = parked;
  parked = step === "audit" ? whereMarking() : null;
  Object.assign(state, { step, selected: null, plot: null, isBare: false, remark: "" });
  forgetProposals();
  if (back && openImage(back.image)) fit(back.box);
  changed();
}

// Going to an image or a place, and how it is displayed.

import { all, byId, field, make } from "./dom.js";
import { reload } from "./labels.js";
import { forget } from "./proposals.js";
import { ask, remark } from "./server.js";
import { currentClass, state } from "./state.js";
import { goTo, showImage, wholeImage } from "./viewer.js";

let bandsShown = "";

function display() {
  const bands = all("#bands select").map(({ value }) => `band=${value}`);
  return showImage([...bands, `black=${field("black").value}`, `white=${field("white").value}`].join("&"));
}

/** The choice stays while the images have the same bands. @param {string[]} names */
function offerBands(names) {
  if (bandsShown === `${names}`) return;
  bandsShown = `${names}`;
  const choices = ["Red", "Green", "Blue"].map((title, colour) => {
    const options = names.map(
      (name, band) => new Option(name, `${band}`, false, band === Math.min(colour, names.length - 1)),
    );
    return make("select", { title, ariaLabel: title, onchange: display }, ...options);
  });
  byId("bands").replaceChildren(...choices);
  byId("bands").hidden = names.length === 1;
}

/** @param {number} image @param {Box | null} place */
export async function open(image, place = null) {
  const { fault, bands } = state.images[image];
  if (fault) return remark(`${fault} Mend or replace the file, and start again.`);
  if (image !== state.image || !bandsShown) {
    Object.assign(state, { image, selected: null, entries: { marks: [], done: [], rejected: [] } });
    history.replaceState(null, "", `#${image + 1}`);
    offerBands(bands);
    await Promise.all([display(), reload().catch(remark)]);
  }
  forget();
  state.place = place;
  goTo(place ?? wholeImage());
  byId("images").children[image]?.scrollIntoView({ block: "nearest" });
}

/** @param {1 | -1} direction */
export function openNeighbour(direction) {
  let image = state.image + direction;
  while (state.images[image]?.fault) image += direction;
  if (state.images[image]) open(image);
}

export async function nextPlace() {
  try {
    const place = await ask("next", { name: currentClass().name });
    if (place) await open(place[0], place[1]);
    else remark("Every place is done. Go on to Run and export.");
  } catch (error) {
    remark(error);
  }
}

field("black").onchange = field("white").onchange = display;

// What the user should know, with a way to each place that a note names.

import { fill, make } from "./dom.js";
import { showSpot } from "./navigation.js";
import { state } from "./state.js";

/** @param {Place} place @param {number} index */
function buttonTo(place, index) {
  const title = state.images.find(({ id }) => id === place.image)?.title ?? "";
  return make("button", { title, onclick: () => showSpot(place) }, index ? `${index + 1}` : "Show 1");
}

export function showNotes() {
  const [{ warnings }, notes] = [state.summary, [...state.status.notes, ...state.summary.notes]];
  fill("notes", notes, () => notes.map((text) => make("li", {}, text)));
  fill("warnings", warnings, () =>
    warnings.map(({ text, places }) => make("li", {}, make("p", {}, text), ...places.map(buttonTo))),
  );
}

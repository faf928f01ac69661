// The objects of one class side by side, so that many are confirmed, relabelled or rejected at once.

import { lookQuery } from "./channels.js";
import { all, byId, field, fill, make, plural, swatch, whole } from "./dom.js";
import { showSpot } from "./navigation.js";
import { sendUndoable } from "./outbox.js";
import { ask, follower } from "./server.js";
import { changed, classes, currentClass, state } from "./state.js";

/** @typedef {Proposal & {image: string}} Item */

let page = { items: /** @type {Item[]} */ ([]), total: 0, pageSize: 1 };
let [start, subject, lastClicked] = [0, "", 0];
const chosen = /** @type {Set<string>} */ (new Set());

/** @param {Item} item */
const keyOf = ({ image, box }) => `${image} ${box}`;
const ofMarks = () => field("review-of").value === "marks" || !state.summary.count;

export const followGallery = follower(
  () => (state.step === "review" ? [currentClass().id, ofMarks(), start] : null),
  async () => {
    if (subject !== `${currentClass().id} ${ofMarks()}`)
      [start, subject] = [0, `${currentClass().id} ${ofMarks()}`];
    page = await ask(
      `gallery?label=${encodeURIComponent(currentClass().id)}&of_marks=${ofMarks()}&start=${start}`,
    );
    const keys = new Set(page.items.map(keyOf));
    for (const key of chosen) if (!keys.has(key)) chosen.delete(key);
    if (start && !page.items.length) turn(-1);
  },
);

/** @param {1 | -1} direction */
function turn(direction) {
  start = Math.max(start + direction * page.pageSize, 0);
  byId("gallery").scrollTo(0, 0);
  changed();
}

/** @param {string | null} label their true class, or null if they are no objects */
function decide(label) {
  const changes = /** @type {Record<string, {add: Entries, remove: Entries}>} */ ({});
  const nothing = () => ({ marks: [], done: [], rejected: [] });
  for (const { image, mark, box } of page.items.filter((item) => chosen.has(keyOf(item)))) {
    changes[image] ??= { add: nothing(), remove: nothing() };
    if (ofMarks()) changes[image].remove.marks.push(mark);
    if (label) changes[image].add.marks.push({ ...mark, label });
    else changes[image].add.rejected.push({ box });
  }
  chosen.clear();
  sendUndoable("changes", changes);
}

/** With Shift, all from the one that was clicked last. @param {number} index @param {boolean} isRange */
function toggle(index, isRange) {
  const key = keyOf(page.items[index]);
  if (isRange)
    for (const item of page.items.slice(Math.min(index, lastClicked), Math.max(index, lastClicked) + 1))
      chosen.add(keyOf(item));
  else if (!chosen.delete(key)) chosen.add(key);
  lastClicked = index;
  changed();
}

/** @param {Item} item */
function sourceOf({ image, box }) {
  const picture = state.images.find(({ id }) => id === image) ?? state.picture;
  return `images/${image}/close-up?${box.map((side) => `box=${side}`).join("&")}&${lookQuery(picture)}`;
}

/** @param {Item} item @param {number} index */
function cardOf(item, index) {
  const sureness =
    item.score === undefined ? "marked" : `${Math.round(100 * item.score * (item.classScore ?? 1))}% sure`;
  return make(
    "button",
    {
      title: state.images.find(({ id }) => id === item.image)?.title,
      onclick: (/** @type {MouseEvent} */ event) => toggle(index, event.shiftKey),
      ondblclick: () => showSpot(item),
    },
    make("img", { src: sourceOf(item), loading: "lazy", alt: "", draggable: false }),
    make("small", {}, sureness),
  );
}

export function showGallery() {
  if (state.step !== "review") return;
  const { items, total } = page;
  field("review-of").disabled = !state.summary.count;
  if (!state.summary.count) field("review-of").value = "marks";
  fill("gallery", [items, state.looks], () => items.map(cardOf));
  for (const [index, card] of all("#gallery button").entries())
    card.ariaPressed = `${chosen.has(keyOf(items[index]))}`;
  byId("review-range").textContent = total
    ? `${whole(start + 1)} to ${whole(start + items.length)} of ${whole(total)}`
    : "None";
  field("review-back").disabled = !start;
  field("review-on").disabled = start + items.length >= total;
  byId("review-chosen").textContent = chosen.size
    ? `The ${plural(chosen.size, "selected object")}`
    : "Select some objects";
  fill("review-actions", [classes().map(({ id, name }) => id + name), currentClass().id], () => [
    ...classes().map(({ id, name, colour }) => {
      const text = id === currentClass().id ? `are right: ${name}` : `are ${name}`;
      return make("button", { className: "wide", onclick: () => decide(id) }, swatch(colour), text);
    }),
    make(
      "button",
      { className: "wide", id: "review-reject", onclick: () => decide(null) },
      "✕ are no objects",
    ),
  ]);
  for (const button of all("#review-actions button")) button.disabled = !chosen.size;
}

field("review-of").onchange = changed;
byId("review-back").onclick = () => turn(-1);
byId("review-on").onclick = () => turn(1);
byId("review-all").onclick = () => {
  for (const item of page.items) chosen.add(keyOf(item));
  changed();
};
byId("review-none").onclick = () => {
  chosen.clear();
  changed();
};

// What the page shows. Whoever changes it calls `changed`.

export const state = {
  step: "label",
  tool: /** @type {Tool} */ ("point"),
  images: /** @type {Picture[]} */ ([]),
  image: 0,
  /** For each image, its marks and the share that is done. */
  states: /** @type {[number, number][]} */ ([]),
  classes: /** @type {Class[]} */ ([]),
  chosenClass: 0,
  entries: /** @type {Entries} */ ({ marks: [], done: [], rejected: [] }),
  revision: -1,
  proposals: /** @type {Proposal[]} */ ([]),
  /** Where the proposals are complete. */
  area: /** @type {Box | null} */ (null),
  /** The place that was suggested, until the user moves away. */
  place: /** @type {Box | null} */ (null),
  threshold: 0.5,
  selected: /** @type {Mark | null} */ (null),
  /** What is being dragged. It stands in for the selected mark. */
  draft: /** @type {Mark | null} */ (null),
  isMeasuring: false,
  isBare: false,
  unsaved: 0,
  fault: "",
  remark: "",
  status: /** @type {Status | null} */ (null),
};

const listeners = /** @type {(() => void)[]} */ ([]);
let isDue = false;

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);

export function changed() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    for (const listener of listeners) listener();
  });
}

export const currentClass = () =>
  state.classes[state.chosenClass] ?? { name: "object", marks: 0, size: null };
export const showsResults = () => state.step !== "label" && Boolean(state.status?.hasResults);
export const needsSize = () => state.tool === "point" && (state.isMeasuring || !currentClass().size);

const COLOURS = ["#ffe119", "#3ce6ff", "#ff6ee6", "#82ff5a", "#ffa032", "#afa0ff"];

/** @param {string} name */
export const colourOf = (name) =>
  COLOURS[
    Math.max(
      state.classes.findIndex((each) => each.name === name),
      0,
    ) % COLOURS.length
  ];

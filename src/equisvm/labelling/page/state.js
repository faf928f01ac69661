// What the page shows. Whoever changes it calls `changed`.

export const state = {
  step: "mark",
  tool: /** @type {Tool} */ ("point"),
  folder: "",
  /** It changes with the images, or with the channels that are learned from. */
  listing: "",
  images: /** @type {Picture[]} */ ([]),
  /** The image in the viewer. */
  picture: /** @type {Picture} */ ({}),
  /** The identity of the chosen class. */
  chosenClass: "",
  /** How each channel is shown, by its name. */
  looks: /** @type {Record<string, Look>} */ ({}),
  status: /** @type {Status} */ ({}),
  summary: /** @type {Summary} */ ({}),
  threshold: 0.5,

  /** What is drawn in and around the view. */
  entries: /** @type {Entries} */ ({ marks: [], done: [], rejected: [] }),
  crowdOfMarks: /** @type {Crowd | null} */ (null),
  proposals: /** @type {Proposal[]} */ ([]),
  crowdOfProposals: /** @type {Crowd | null} */ (null),
  /** Where a model has searched, and all that it proposes is shown. */
  area: /** @type {Box | null} */ (null),
  /** In the image's pixels. */
  objectSize: 0,
  /** In metres. */
  pixelSize: /** @type {number | null} */ (null),
  /** The place that was suggested, until the user moves away. */
  place: /** @type {Box | null} */ (null),
  /** What a note has led to. */
  spot: /** @type {Box | null} */ (null),
  selected: /** @type {Mark | null} */ (null),
  /** What is being dragged. It stands in for the selected mark. */
  draft: /** @type {Mark | null} */ (null),
  isBare: false,

  audit: /** @type {Audit | null} */ (null),
  plot: /** @type {Plot | null} */ (null),

  /** How many changes this tab has made, and how many of them wait to be saved. */
  edits: 0,
  unsaved: 0,
  fault: "",
  remark: "",
};

const listeners = /** @type {(() => void)[]} */ ([]);
let isDue = false;

/** @param {(() => void)[]} added */
export const onChange = (...added) => listeners.push(...added);

export function changed() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    for (const listener of listeners) listener();
  });
}

/** The first mark in a bare folder makes this class. @type {Class} */
const FIRST = {
  id: "object",
  name: "object",
  colour: "#e69f00",
  size: null,
  kind: "point",
  marks: 0,
  total: null,
};

export const classes = () => (state.summary.classes.length ? state.summary.classes : [FIRST]);
/** @param {string} id */
export const classOf = (id) => classes().find((each) => each.id === id) ?? classes()[0];
export const currentClass = () => classOf(state.chosenClass);
export const isMarking = () => state.step === "mark" || state.step === "count";
export const showsRun = () => state.step === "count" && Boolean(state.summary.count);

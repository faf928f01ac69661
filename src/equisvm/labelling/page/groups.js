// Putting the images into groups and replicates: by their folders, by parts of their names, or by hand.

import { all, byId, field, fill, make, offer, plural, showValue, table, whole } from "./dom.js";
import { usableImages } from "./navigation.js";
import { send, setSettings } from "./outbox.js";
import { remark } from "./server.js";
import { state } from "./state.js";

const COLUMNS = /** @type {const} */ (["group", "replicate"]);
const NATURAL = new Intl.Collator("en", { numeric: true }).compare;

/** @typedef {{title: string, of: (picture: Picture) => string}} Rule */

const files = () => [...new Map(usableImages().map((picture) => [picture.file, picture])).values()];
/** @param {Picture} picture */
const foldersOf = ({ name }) => name.split("/").slice(0, -1);
/** @param {Picture} picture */
const stemOf = ({ name }) => (name.split("/").at(-1) ?? "").replace(/(\.ome)?\.\w+$/i, "");
/** @param {Picture} picture */
const partsOf = (picture) => stemOf(picture).split(/[_\s-]+/);
/** @param {string[]} values */
const distinct = (values) => [...new Set(values.filter(Boolean))].sort(NATURAL);

/** Those that tell some images from others, each with the first of its values. @returns {Rule[]} */
function rules() {
  const pictures = files();
  /** @param {string} title @param {(picture: Picture) => string[]} split */
  const byPart = (title, split) =>
    Array.from(
      { length: pictures.reduce((most, each) => Math.max(most, split(each).length), 0) },
      (_, index) => ({
        title: `${title} ${index + 1}`,
        of: (/** @type {Picture} */ picture) => split(picture)[index] ?? "",
      }),
    );
  /** @type {Rule[]} */
  const every = [
    ...byPart("Folder, level", foldersOf),
    { title: "Name before its last number", of: (picture) => stemOf(picture).replace(/[_\s-]*\d+$/, "") },
    ...byPart("Name, part", partsOf),
    { title: "Well", of: ({ well }) => well ?? "" },
    { title: "Row of the plate", of: ({ well }) => well?.replace(/\d+/, "") ?? "" },
    { title: "Column of the plate", of: ({ well }) => well?.replace(/\D+/, "") ?? "" },
  ];
  return every.flatMap(({ title, of }) => {
    const values = distinct(pictures.map(of));
    const isOfUse = values.length > 1 && (values.length < pictures.length || pictures.length <= 4);
    return isOfUse
      ? [{ title: `${title}: ${values.slice(0, 3).join(", ")}${values.length > 3 ? "…" : ""}`, of }]
      : [];
  });
}

/** @param {Picture[]} pictures @param {keyof Member} column @param {Rule["of"]} of */
const assign = (pictures, column, of) =>
  send("groups", Object.fromEntries(pictures.map((picture) => [picture.file, { [column]: of(picture) }])));

/** @param {Picture} picture */
function rowOf(picture) {
  const cells = COLUMNS.map((column) => {
    const input = make("input", { ariaLabel: `${column} of ${picture.name}`, maxLength: 200 });
    Object.assign(input.dataset, { file: picture.file, column });
    if (column === "group") input.setAttribute("list", "group-names");
    input.onchange = () => assign([picture], column, () => input.value);
    return make("td", {}, input);
  });
  return make("tr", {}, make("td", {}, picture.name), ...cells);
}

let shown = /** @type {Summary | null} */ (null);

export function showGroups() {
  if (state.step !== "groups" || shown === state.summary || state.unsaved) return;
  shown = state.summary;
  const { files: members, settings } = state.summary;
  fill(
    "group-rows",
    files().map(({ file, name }) => file + name),
    () => files().map(rowOf),
  );
  for (const input of all("#group-rows input")) {
    const { file = "", column } = input.dataset;
    showValue(/** @type {any} */ (input), members[file]?.[/** @type {keyof Member} */ (column)]);
  }
  /** @type {[unknown, string][]} */
  const options = rules().map(({ title }, index) => [index, title]);
  for (const column of COLUMNS) offer(`${column}-from`, [["", "Choose…"], ...options, ["none", "None"]]);
  const groups = distinct(Object.values(members).map(({ group }) => group));
  fill("group-names", groups, () => groups.map((group) => new Option(group)));
  offer(
    "control",
    groups.map((group) => [group, group]),
    settings.control ?? groups[0],
  );
  byId("control-row").hidden = groups.length < 2;
  showSizes(groups);
}

/** @param {string[]} groups */
function showSizes(groups) {
  const members = Object.entries(state.summary.files);
  const rows = groups.map((name) => {
    const own = members.filter(([, { group }]) => group === name);
    return [
      name,
      whole(own.length),
      whole(new Set(own.map(([file, { replicate }]) => replicate || file)).size),
    ];
  });
  const others = members.filter(([, { group }]) => !group).length;
  const rest = make("p", { className: "quiet" }, others ? `${plural(others, "image")} in no group.` : "");
  byId("group-sizes").replaceChildren(
    ...(rows.length ? [table(["", "images", "replicates"], rows)] : []),
    rest,
  );
}

for (const column of COLUMNS)
  field(`${column}-from`).onchange = () => {
    const { value } = field(`${column}-from`);
    if (value) assign(files(), column, rules()[Number(value)]?.of ?? (() => ""));
  };
field("control").onchange = () => setSettings({ control: field("control").value });
byId("group-form").onsubmit = (event) => {
  event.preventDefault();
  const [text, group] = [field("group-match").value.toLowerCase(), field("group-name").value];
  const matching = files().filter(({ name }) => name.toLowerCase().includes(text));
  if (matching.length) assign(matching, "group", () => group);
  remark(`${plural(matching.length, "image")} went into “${group}”.`);
};

// The classes: choosing, adding, renaming, merging and removing them, and the class of the selected mark.

import { byId, field, figure, fill, make, plural, question, showValue, swatch, whole } from "./dom.js";
import { changeClass, changeSelected } from "./labels.js";
import { lengthOf } from "./scale.js";
import { areaOf, shapeOf } from "./shapes.js";
import { changed, classes, classOf, currentClass, isMarking, state } from "./state.js";

/** The name of a class that has just been added, and is chosen once the server has it. */
let awaited = "";

/** It changes no mark, not even the selected one. @param {number} index */
export function chooseClass(index) {
  if (!classes()[index]) return;
  Object.assign(state, { chosenClass: classes()[index].id, selected: null });
  changed();
}

export function showClasses() {
  const added = classes().findIndex(({ name }) => name === awaited);
  if (added >= 0) {
    awaited = "";
    chooseClass(added);
  }
  const hasTotals = state.step !== "mark" && classes()[0].total !== null;
  byId("classes-legend").textContent = hasTotals ? "totals, before an audit" : "marks";
  fill("classes", [classes(), currentClass().id, hasTotals], () =>
    classes().map(({ id, name, colour, marks, total }, index) => {
      const button = { ariaPressed: `${id === currentClass().id}`, onclick: () => chooseClass(index) };
      const number = hasTotals ? make("strong", {}, whole(total ?? 0)) : make("small", {}, whole(marks));
      const key = index < 9 ? [make("kbd", {}, `${index + 1}`)] : [];
      return make("li", {}, make("button", button, ...key, swatch(colour), make("span", {}, name), number));
    }),
  );
  const { kind, marks, size } = currentClass();
  byId("size-row").hidden = marks ? kind !== "point" : state.tool === "box" || state.tool === "outline";
  showValue(field("size"), size && figure(size).replaceAll(",", ""));
  field("merge-class").disabled = classes().length < 2;
  field("remove-class").disabled = !state.summary.classes.length;
  showSelection();
}

function showSelection() {
  const { selected } = state;
  byId("selection").hidden = !selected || !isMarking();
  if (!selected) return;
  byId("selection-shape").hidden = Boolean(selected.point);
  const [left, top, right, bottom] = selected.box ?? shapeOf(selected).bounds;
  const across = selected.outline && `${lengthOf(2 * Math.sqrt(areaOf(selected.outline) / Math.PI))} across`;
  byId("selection-size").textContent =
    across ?? (selected.box ? `${lengthOf(right - left)} × ${lengthOf(bottom - top)}` : "");
  fill("selection-classes", [classes().map(({ id, name }) => id + name), selected.label], () =>
    classes().map(({ id, name, colour }) => {
      const onclick = () => changeSelected((mark) => ({ ...mark, label: id }));
      return make(
        "button",
        { ariaPressed: `${id === classOf(selected.label).id}`, onclick },
        swatch(colour),
        name,
      );
    }),
  );
}

/** @param {string} value */
const nameField = (value) => make("input", { value, required: true, pattern: ".*\\S.*", maxLength: 200 });

byId("add-class").onclick = async () => {
  const name = await question("The name of the new class", "Add", nameField(""));
  if (!name) return;
  awaited = name;
  // Classes mostly look alike, and a size of its own would have it searched for apart from the others.
  if (!state.summary.classes.some((each) => each.name === name))
    changeClass({ name, size: currentClass().size ?? undefined });
  changed();
};
byId("rename-class").onclick = async () => {
  const { id, name } = currentClass();
  const renamed = await question(`A new name for “${name}”`, "Rename", nameField(name));
  if (renamed && renamed !== name) changeClass({ name: id, renamed });
};
byId("merge-class").onclick = async () => {
  const { id, name } = currentClass();
  const others = classes().flatMap((each) => (each.id === id ? [] : [new Option(each.name, each.id)]));
  const into = await question(`Make every “${name}” a`, "Merge", make("select", {}, ...others));
  if (into && (await changeClass({ name: id, merged_into: into }))) state.chosenClass = into;
};
byId("remove-class").onclick = async () => {
  const { id, name, marks } = currentClass();
  const text = `Remove “${name}” and its ${plural(marks, "mark")}? Such objects then count as background.`;
  if ((await question(text, "Remove")) !== null) changeClass({ name: id, removed: true });
};
field("size").onchange = () => {
  if (field("size").valueAsNumber >= 2)
    changeClass({ name: currentClass().id, size: field("size").valueAsNumber });
};
field("size").onkeydown = ({ key }) => (key === "Enter" && field("size").blur()) || true;

// How each channel is shown, and which of them the model learns from.

import { all, fill, make } from "./dom.js";
import { setSettings } from "./outbox.js";
import { remark } from "./server.js";
import { changed, state } from "./state.js";

/** By a channel's name. @type {[RegExp, string][]} */
const USUAL = [
  [/^blue$/i, "#0000ff"],
  [/dapi|hoechst/i, "#3c64ff"],
  [/green|gfp|fitc|488/i, "#00ff00"],
  [/^red$|rfp|cherry|tritc|cy3|texas|5[5-9]\d/i, "#ff0000"],
  [/cy5|647/i, "#ff00ff"],
  [/bright|phase|dic|trans/i, "#ffffff"],
];
const OTHERS = ["#ff0000", "#00ff00", "#0000ff", "#ff00ff", "#00ffff", "#ffff00"];
const PAIR = ["#ff00ff", "#00ff00"];

/** @param {Picture} picture @param {Channel} channel @returns {Look} */
function lookOf({ channels, learned }, channel) {
  const [index, isAlone] = [channels.indexOf(channel), channels.length === 1];
  const usual = USUAL.find(([pattern]) => pattern.test(channel.name))?.[1];
  const colour = isAlone
    ? "#ffffff"
    : (usual ?? (channels.length === 2 ? PAIR : OTHERS)[index % OTHERS.length]);
  const key = isAlone ? "grey" : channel.name;
  state.looks[key] ??= { isShown: learned.slice(0, 3).includes(channel.number), colour, black: 0, white: 1 };
  return state.looks[key];
}

/** What the server needs to draw it. @param {Picture} picture */
export const lookQuery = (picture) =>
  picture.channels
    .flatMap((channel) => {
      const { isShown, colour, black, white } = lookOf(picture, channel);
      return isShown ? [`layer=${channel.number}-${colour.slice(1)}-${black}-${white}`] : [];
    })
    .join("&");

/** @param {Channel} channel @param {HTMLInputElement} box */
async function toggleLearning(channel, box) {
  const { channels, learned } = state.picture;
  const chosen = channels.filter((each) =>
    each.number === channel.number ? box.checked : learned.includes(each.number),
  );
  if (!chosen.length) remark("The model needs a channel to learn from.");
  if (!chosen.length || !(await setSettings({ bands: chosen.map(({ band }) => band) })))
    box.checked = !box.checked;
}

/** @param {Look[]} looks all that it sets @param {keyof Look} key @param {object} properties */
function control(looks, key, properties) {
  const input = make("input", properties);
  if (key === "isShown") input.checked = looks[0].isShown;
  else input.value = `${looks[0][key]}`;
  input.onchange = () => {
    const value = key === "isShown" ? input.checked : key === "colour" ? input.value : input.valueAsNumber;
    for (const look of looks) Object.assign(look, { [key]: value });
    if (looks.length > 1) for (const slider of all(`#channels [name=${key}]`)) slider.value = input.value;
    changed();
  };
  return input;
}

/** @param {Look[]} looks @param {string} title */
function contrastOf(looks, title) {
  const sliders = /** @type {const} */ (["black", "white"]).flatMap((name) => [
    name,
    control(looks, name, {
      type: "range",
      min: "0",
      max: "1",
      step: "0.01",
      name,
      ariaLabel: `${name} of ${title}`,
    }),
  ]);
  return make("div", {}, ...sliders);
}

/** @param {Channel} channel */
function rowOf(channel) {
  const [{ name, number }, { channels, learned }] = [channel, state.picture];
  const looks = [lookOf(state.picture, channel)];
  const learns = make("input", { type: "checkbox", checked: learned.includes(number) });
  learns.onchange = () => toggleLearning(channel, learns);
  return make(
    "div",
    { className: "channel" },
    control(looks, "colour", { type: "color", ariaLabel: `Colour of ${name}` }),
    make("label", {}, control(looks, "isShown", { type: "checkbox", title: "Show it" }), name),
    make("label", { hidden: channels.length === 1, title: "The model learns from it" }, learns, "learn"),
    contrastOf(looks, name),
  );
}

export function showChannels() {
  const { channels, learned } = state.picture;
  fill("channels", [channels, learned, state.listing], () => {
    if (channels.map(({ name }) => name).join() !== "Red,Green,Blue") return channels.map(rowOf);
    // The colours of a photograph are seldom wanted one by one.
    const looks = channels.map((each) => lookOf(state.picture, each));
    const each = make(
      "details",
      { open: learned.length < 3 },
      make("summary", {}, "Red, green and blue"),
      ...channels.map(rowOf),
    );
    return [make("div", { className: "channel" }, contrastOf(looks, "all colours")), each];
  });
}

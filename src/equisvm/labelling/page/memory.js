// The place, the step, the class and the channels' looks outlast a reload.

import { whereMarking } from "./navigation.js";
import { state } from "./state.js";
import { isLoading } from "./viewer.js";

const KEY = `equisvm ${location.pathname}`;

/** This tab's own, or else the last tab's. @returns {{place: Place, step: string, tool: Tool, chosenClass: string, looks: Record<string, Look>} | null} */
export const recall = () => JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? "null");

export function remember() {
  if (isLoading()) return;
  const { step, tool, chosenClass, looks } = state;
  const text = JSON.stringify({ place: whereMarking(), step, tool, chosenClass, looks });
  if (sessionStorage.getItem(KEY) !== text)
    for (const storage of [sessionStorage, localStorage]) storage.setItem(KEY, text);
}

// A mouse's wheel and a pinch zoom, and two fingers on a trackpad pan. Browsers report all three as a wheel.

import { inImage } from "./canvas.js";
import { byId } from "./dom.js";
import { pan, zoom } from "./viewer.js";

/** In milliseconds. A fast swipe looks like a wheel, so a gesture is judged by its start. */
const GESTURE_GAP = 200;
/** In pixels. A wheel turns by notches, and a swipe starts gently. */
const LEAST_NOTCH = 40;

let [lastTime, isWheel] = [-GESTURE_GAP, false];

/** @param {WheelEvent} event */
function onWheel(event) {
  event.preventDefault();
  const isInLines = event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL; // Firefox tells only if it is asked first.
  if (event.timeStamp - lastTime > GESTURE_GAP)
    isWheel = isInLines || (event.deltaX === 0 && Math.abs(event.deltaY) >= LEAST_NOTCH);
  lastTime = event.timeStamp;
  if (!isWheel && !event.ctrlKey) return pan(event.deltaX, event.deltaY, true);
  const pixels = event.deltaY * (isInLines ? 30 : 1) * (isWheel ? 1 : 5);
  zoom(Math.exp(-0.002 * Math.max(-250, Math.min(pixels, 250))), inImage(event));
}

byId("stage").addEventListener("wheel", onWheel, { passive: false });

// The marks over the image. Those of each class are one path, which keeps thousands smooth.

import { ALARM, at, circle, clear, cross, pen, REACH, rectangle, stroke } from "./canvas.js";
import { drawPlot } from "./plot.js";
import { acceptable, isDone, shownProposals } from "./proposals.js";
import { handlesOf, middle, shapeOf } from "./shapes.js";
import { classes, classOf, isMarking, state } from "./state.js";
import { camera } from "./viewer.js";

const DASHES = [7, 4];

export function draw() {
  clear();
  if (state.step === "audit") return drawPlot();
  if (state.isBare || !isMarking()) return;
  drawAreas();
  const marks = state.entries.marks.filter((mark) => mark !== state.selected);
  const proposed = shownProposals().map(({ mark }) => mark);
  for (const { id, colour } of classes()) {
    /** @param {Mark} mark */
    const isOwn = (mark) => classOf(mark.label).id === id && !mark.ignore;
    stroke(pathOf(proposed.filter(isOwn), false), colour, DASHES);
    stroke(pathOf(marks.filter(isOwn), true), colour);
  }
  const ignored = marks.filter(({ ignore }) => ignore);
  stroke(pathOf(ignored, true), "#aaa");
  drawCrowd(state.crowdOfProposals, 1.5);
  drawCrowd(state.crowdOfMarks, 3);
  drawActive();
}

function drawAreas() {
  const [done, crosses, frame, spot] = [new Path2D(), new Path2D(), new Path2D(), new Path2D()];
  for (const box of state.entries.done) done.rect(...rectangle(box));
  Object.assign(pen, { fillStyle: "#58c4a31c", strokeStyle: "#58c4a3", lineWidth: 2 }).fill(done);
  pen.stroke(done);
  for (const { box } of state.entries.rejected) cross(crosses, middle(box), 4);
  stroke(crosses, ALARM);
  const area = acceptable();
  if (area && !isDone(area)) frame.rect(...rectangle(area));
  stroke(frame, "#fff", [8, 6]);
  if (state.spot)
    circle(spot, middle(state.spot), Math.max((state.spot[2] - state.spot[0]) * camera().zoom, 30));
  stroke(spot, ALARM);
}

/** A point has a circle of its class's size, so that a wrong size shows. @param {Mark[]} marks @param {boolean} areSure */
function pathOf(marks, areSure) {
  const [path, { zoom }] = [new Path2D(), camera()];
  for (const mark of marks) {
    const { vertices, centre } = shapeOf(mark);
    if (mark.point) {
      const radius = ((classOf(mark.label).size ?? 0) / 2) * zoom;
      if (areSure) circle(path, centre, 1.5);
      circle(path, centre, radius ? Math.max(radius, 2) : REACH);
    } else {
      path.moveTo(...at(vertices[0]));
      for (const vertex of [...vertices.slice(1), vertices[0]]) path.lineTo(...at(vertex));
    }
  }
  return path;
}

/** @param {Crowd | null} crowd @param {number} side */
function drawCrowd(crowd, side) {
  for (const [label, { dots }] of Object.entries(crowd ?? {})) {
    pen.fillStyle = classOf(label).colour;
    for (let index = 0; index < dots.length; index += 2) {
      const [x, y] = at([dots[index], dots[index + 1]]);
      pen.fillRect(x - side / 2, y - side / 2, side, side);
    }
  }
}

function drawActive() {
  const active = state.draft ?? state.selected;
  if (!active) return;
  stroke(pathOf([active], true), state.selected ? classOf(active.label).colour : "#fff");
  if (!state.selected) return;
  const [handles, half] = [new Path2D(), active.box ? 3 : 1];
  const corners = active.point ? [] : handlesOf(active, REACH / camera().zoom);
  for (const [x, y] of corners.map(at)) handles.rect(x - half, y - half, 2 * half, 2 * half);
  if (active.point) circle(handles, active.point, 5);
  stroke(handles, "#fff");
}

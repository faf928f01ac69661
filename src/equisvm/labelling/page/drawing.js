// The marks over the image. Each kind is one path, which keeps tens of thousands smooth.

import { byId } from "./dom.js";
import { acceptable, shownProposals } from "./proposals.js";
import { handlesOf, middle, shapeOf } from "./shapes.js";
import { colourOf, state } from "./state.js";
import { camera } from "./viewer.js";

export const canvas = /** @type {HTMLCanvasElement} */ (byId("marks"));
/** How near to a handle or a point the pointer must be, in the screen's pixels. */
export const REACH = 8;
const CROWD = 1500;
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

export function draw() {
  const [width, height, { x, y, zoom }] = [canvas.clientWidth, canvas.clientHeight, camera()];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  if (state.isBare || !state.images.length) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  /** @param {Point} point @returns {Point} */
  const at = (point) => [(point[0] - x) * zoom, (point[1] - y) * zoom];
  /** @param {Box} box @returns {Box} */
  const rectangle = (box) => [...at([box[0], box[1]]), (box[2] - box[0]) * zoom, (box[3] - box[1]) * zoom];
  /** @param {Mark} mark */
  const isSeen = (mark) => {
    const box = shapeOf(mark).bounds;
    return box[2] >= x && box[3] >= y && box[0] <= x + width / zoom && box[1] <= y + height / zoom;
  };

  /** Over a dark edge, so that it shows on any ground. @param {Path2D} path @param {string} colour @param {number[]} dashes */
  function stroke(path, colour, dashes = []) {
    pen.setLineDash(dashes);
    for (const [strokeStyle, lineWidth] of [
      ["#000b", 3.5],
      [colour, 1.6],
    ])
      Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
  }

  /** @param {Mark[]} marks @param {string} colour @param {boolean} areProposed */
  function drawMarks(marks, colour, areProposed) {
    const path = new Path2D();
    pen.fillStyle = colour;
    for (const mark of marks) {
      const { vertices, centre } = shapeOf(mark);
      const [cx, cy] = at(centre);
      if (marks.length > CROWD) {
        const side = areProposed ? 1.5 : 3;
        pen.fillRect(cx - side / 2, cy - side / 2, side, side);
      } else if (mark.point) {
        const radius = areProposed ? REACH : 3;
        path.moveTo(cx + radius, cy);
        path.arc(cx, cy, radius, 0, 2 * Math.PI);
      } else {
        path.moveTo(...at(vertices[0]));
        for (const vertex of [...vertices.slice(1), vertices[0]]) path.lineTo(...at(vertex));
      }
    }
    stroke(path, colour, areProposed ? [4, 4] : []);
  }

  const [done, crosses, area] = [new Path2D(), new Path2D(), new Path2D()];
  for (const box of state.entries.done) done.rect(...rectangle(box));
  Object.assign(pen, { fillStyle: "#58c4a326", strokeStyle: "#58c4a3" }).fill(done);
  pen.stroke(done);
  for (const [cx, cy] of state.entries.rejected.map(({ box }) => at(middle(box)))) {
    crosses.addPath(new Path2D(`M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8`));
  }
  stroke(crosses, "#ff6b6b");
  const searched = acceptable();
  if (searched) area.rect(...rectangle(searched));
  stroke(area, "#fff", [8, 6]);

  const marks = state.entries.marks.filter((mark) => mark !== state.selected && isSeen(mark));
  const proposed = shownProposals()
    .map(({ mark }) => mark)
    .filter(isSeen);
  for (const { name } of state.classes) {
    drawMarks(
      proposed.filter(({ label }) => label === name),
      colourOf(name),
      true,
    );
    drawMarks(
      marks.filter(({ label, ignore }) => label === name && !ignore),
      colourOf(name),
      false,
    );
  }
  drawMarks(
    marks.filter(({ ignore }) => ignore),
    "#aaa",
    false,
  );

  const active = state.draft ?? state.selected;
  if (!active) return;
  drawMarks([active], "#fff", false);
  const handles = new Path2D();
  const radius = active.outline ? 1.5 : 3;
  for (const [hx, hy] of state.selected ? handlesOf(active, REACH / zoom).map(at) : [])
    handles.rect(hx - radius, hy - radius, 2 * radius, 2 * radius);
  stroke(handles, "#fff");
}

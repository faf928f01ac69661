// The geometry of marks.

/** @param {Box} box @returns {Point} */
export const middle = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
/** @param {Box} box @param {Point} point */
export const holds = (box, [x, y]) => box[0] <= x && x < box[2] && box[1] <= y && y < box[3];
/** @param {Box} a @param {Box} b @returns {Box} */
export const shared = (a, b) => [
  Math.max(a[0], b[0]),
  Math.max(a[1], b[1]),
  Math.min(a[2], b[2]),
  Math.min(a[3], b[3]),
];
/** @param {Box} box */
export const shortSide = (box) => Math.min(box[2] - box[0], box[3] - box[1]);

/** @param {Point[]} points @returns {Box} */
export function around(points) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** @param {Point} point @param {Point} pivot @param {number} degrees clockwise @returns {Point} */
export function turned([x, y], [px, py], degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return [px + cos * (x - px) - sin * (y - py), py + sin * (x - px) + cos * (y - py)];
}

/** @param {Mark} mark @returns {Point[]} */
function findVertices({ point, box, degrees, outline }) {
  if (!box) return outline ?? (point ? [point] : []);
  const corners = /** @type {Point[]} */ ([
    [box[0], box[1]],
    [box[2], box[1]],
    [box[2], box[3]],
    [box[0], box[3]],
  ]);
  return corners.map((corner) => turned(corner, middle(box), degrees ?? 0));
}

const known = /** @type {WeakMap<Mark, {vertices: Point[], bounds: Box, centre: Point}>} */ (new WeakMap());

/** Marks are replaced and never changed, so this is worked out once for each. @param {Mark} mark */
export function shapeOf(mark) {
  let shape = known.get(mark);
  if (!shape) {
    const vertices = findVertices(mark);
    shape = { vertices, bounds: around(vertices), centre: middle(around(vertices)) };
    known.set(mark, shape);
  }
  return shape;
}

/** The vertices, and after those of a box the handle that turns it. @param {Mark} mark @param {number} reach */
export function handlesOf(mark, reach) {
  const { box, point, degrees } = mark;
  if (!box) return point ? [] : shapeOf(mark).vertices;
  return [...shapeOf(mark).vertices, turned([middle(box)[0], box[1] - 3 * reach], middle(box), degrees ?? 0)];
}

/** @param {Mark} mark @param {number} dx @param {number} dy @returns {Mark} */
export function moved(mark, dx, dy) {
  const { point, box, outline } = mark;
  if (point) return { ...mark, point: [point[0] + dx, point[1] + dy] };
  if (box) return { ...mark, box: [box[0] + dx, box[1] + dy, box[2] + dx, box[3] + dy] };
  return { ...mark, outline: outline?.map(([x, y]) => [x + dx, y + dy]) };
}

/** Turned and scaled about its centre. @param {Mark} mark @param {number} degrees @param {number} factor @returns {Mark} */
export function transformed(mark, degrees, factor) {
  const { box, outline } = mark;
  const [cx, cy] = shapeOf(mark).centre;
  /** @param {Point} point @returns {Point} */
  const scaled = ([x, y]) => [cx + factor * (x - cx), cy + factor * (y - cy)];
  if (box)
    return {
      ...mark,
      box: [...scaled([box[0], box[1]]), ...scaled([box[2], box[3]])],
      degrees: (mark.degrees ?? 0) + degrees,
    };
  return outline
    ? { ...mark, outline: outline.map((each) => turned(scaled(each), [cx, cy], degrees)) }
    : mark;
}

/** @param {Mark} mark @param {number} handle @param {Point} to @returns {Mark} */
export function withHandleAt(mark, handle, to) {
  const { vertices, centre } = shapeOf(mark);
  if (mark.outline) {
    // Its neighbours follow, or an outline of many vertices would grow a spike.
    const [from, count] = [vertices[handle], vertices.length];
    /** @param {number} index */
    const pull = (index) =>
      Math.exp(-(((12 * Math.min(Math.abs(index - handle), count - Math.abs(index - handle))) / count) ** 2));
    return {
      ...mark,
      outline: vertices.map(([x, y], k) => [
        x + pull(k) * (to[0] - from[0]),
        y + pull(k) * (to[1] - from[1]),
      ]),
    };
  }
  if (handle === 4)
    return {
      ...mark,
      degrees: Math.round((Math.atan2(to[0] - centre[0], centre[1] - to[1]) * 180) / Math.PI),
    };
  const ends = [vertices[(handle + 2) % 4], to];
  return { ...mark, box: around(ends.map((end) => turned(end, middle(around(ends)), -(mark.degrees ?? 0)))) };
}

/** As it is saved: to a hundredth of a pixel. @template T @param {T} value @returns {T} */
export const rounded = (value) =>
  JSON.parse(
    JSON.stringify(value, (_, own) => (typeof own === "number" ? Math.round(own * 100) / 100 : own)),
  );

/** @param {Box} box @param {number} margin @returns {Box} */
export const grown = (box, margin) => [box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin];

/** @param {Point[]} vertices */
export const areaOf = (vertices) =>
  Math.abs(edgesOf(vertices).reduce((sum, [[x, y], [nx, ny]]) => sum + x * ny - nx * y, 0)) / 2;

/** Whether a point lies inside a polygon, or within reach of its edge. @param {Point[]} vertices @param {Point} point @param {number} reach */
export function touches(vertices, point, reach) {
  const [x, y] = point;
  let isInside = false;
  for (const [[ax, ay], [bx, by]] of edgesOf(vertices)) {
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) isInside = !isInside;
    const along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1);
    const share = Math.max(0, Math.min(along, 1));
    if (distance(point, [ax + share * (bx - ax), ay + share * (by - ay)]) <= reach) return true;
  }
  return isInside;
}

/** @param {Point[]} vertices */
const edgesOf = (vertices) =>
  vertices.map((vertex, index) => [vertex, vertices[(index + 1) % vertices.length]]);

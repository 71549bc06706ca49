// Where things go. Rows are chosen here, and a layout places what is in each from left to right.

/** A node's size, as in viewer.css. */
export const CARD = { width: 264, height: 50 };
export const ROW_HEIGHT = 80;
const GAP = 24;
// A layout keeps a lane free for an edge in each row that it passes. Edges longer than this get
// none, or one flag that every layer reads would cost the square of the depth.
const LONGEST_LANE = 40;

// Each node after those that it reads. Folding can make a cycle, which is cut at its first node.
function inRunningOrder(nodes) {
  const unmet = nodes.map((node) => node.ins.length);
  const ordered = new Set();
  for (const first of [...nodes.filter((node) => node.ins.length === 0), ...nodes]) {
    for (const ready = ordered.has(first) ? [] : [first]; ready.length > 0; ) {
      const node = ready.pop();
      ordered.add(node);
      for (const { to } of node.outs) if (--unmet[to.id] === 0 && !ordered.has(to)) ready.push(to);
    }
  }
  return [...ordered];
}

// A node goes just below what it reads. If none of that comes from an input, it sinks to its readers.
function assignRows(nodes) {
  const ordered = inRunningOrder(nodes);
  const fed = new Set();
  for (const node of ordered) {
    node.row = node.ins.reduce((row, { from }) => Math.max(row, (from.row ?? -1) + 1), 0);
    if (node.ins.some(({ from }) => from.op === "Input" || fed.has(from))) fed.add(node);
  }
  for (const node of ordered.toReversed()) {
    const below = node.outs.map(({ to }) => to.row).filter((row) => row > node.row);
    if (!fed.has(node) && below.length > 0) node.row = below.reduce((a, b) => Math.min(a, b)) - 1;
  }
  // Sinking can leave a row empty.
  const used = [...new Set(nodes.map((node) => node.row))].sort((a, b) => a - b);
  const ranks = new Map(used.map((row, rank) => [row, rank]));
  for (const node of nodes) node.row = ranks.get(node.row);
}

function hasLane({ from, to }) {
  return to.row > from.row && to.row - from.row <= LONGEST_LANE;
}

/** What a layout needs to know of a folded graph. */
export function outlineOf({ nodes, edges }) {
  assignRows(nodes);
  return {
    rows: nodes.map((node) => node.row),
    edges: edges.filter(hasLane).map(({ from, to }) => [from.id, to.id]),
    width: CARD.width,
    gap: GAP,
  };
}

/** Gives the nodes their `x` and `y`, and each edge the `points` that it passes, from the top. */
export function place({ nodes, edges }, places) {
  for (const node of nodes) {
    node.x = places.nodes[node.id];
    node.y = node.row * ROW_HEIGHT;
  }
  let lanes = 0;
  for (const edge of edges) {
    const { from, to } = edge;
    const half = CARD.height / 2;
    const through = (x, y) => [-half, half].map((side) => ({ x, y: y + side }));
    const aside = Math.max(from.x, to.x) + (CARD.width + GAP) / 2;
    const between = hasLane(edge)
      ? places.bends[lanes++].flatMap((x, i) => through(x, from.y + (i + 1) * ROW_HEIGHT))
      : [from.y + ROW_HEIGHT - half, to.y - ROW_HEIGHT + half].map((y) => ({ x: aside, y }));
    edge.points = [{ x: from.x, y: from.y + half }, ...between, { x: to.x, y: to.y - half }];
    edge.box = boxOf(edge.points);
  }
}

/** The box around some points, or with `size`, around the nodes that have those middles. */
export function boxOf(points, size = { width: 0, height: 0 }) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y } of points) {
    box.left = Math.min(box.left, x - size.width / 2);
    box.right = Math.max(box.right, x + size.width / 2);
    box.top = Math.min(box.top, y - size.height / 2);
    box.bottom = Math.max(box.bottom, y + size.height / 2);
  }
  return box;
}

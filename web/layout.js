// Sets a graph out in rows, from its inputs down.
/* exported layOut */

const ROW_HEIGHT = 84;
const GAP = 28;
// What an edge takes in each row that it only passes through.
const LANE = 8;

/**
 * Gives each of `nodes`, which come in the order that they run, its `x` and `y`, and each of `edges`,
 * which join `from` to `to`, the `points` that it passes through. A node has a `width`, and a
 * `reach` to the right of its middle, where its shape is written. Returns the size of the whole.
 */
function layOut(nodes, edges) {
  const rows = arrangeRows(nodes, edges);
  for (const row of rows) placeRow(row);
  const all = rows.flat();
  const left = all.reduce((least, item) => Math.min(least, item.x - item.width / 2), 0);
  for (const item of all) {
    item.x += GAP - left;
    item.y = (item.row + 0.5) * ROW_HEIGHT;
  }
  const right = all.reduce((most, item) => Math.max(most, item.x + item.reach), 0);
  return { width: right + GAP, height: rows.length * ROW_HEIGHT };
}

// A node goes one row below the lowest that it reads, and a long edge gets a stop in each row.
function arrangeRows(nodes, edges) {
  const rows = [];
  const add = (item) => (rows[item.row] ??= []).push(item);
  const incoming = new Map(nodes.map((node) => [node, []]));
  for (const edge of edges) incoming.get(edge.to).push(edge);
  const placed = new Set();
  for (const node of nodes) {
    // Folding can make a cycle, whose last edge then runs upwards.
    const downward = incoming.get(node).filter((edge) => placed.has(edge.from));
    node.row = downward.reduce((row, edge) => Math.max(row, edge.from.row + 1), 0);
    node.above = [];
    for (const edge of incoming.get(node)) edge.points = [edge.from, node];
    for (const edge of downward) {
      for (let row = edge.from.row + 1; row < node.row; row++) {
        const stop = { row, width: LANE, reach: LANE / 2, above: [edge.points.at(-2)] };
        edge.points.splice(-1, 0, stop);
        add(stop);
      }
      node.above.push(edge.points.at(-2));
    }
    placed.add(node);
    add(node);
  }
  return rows;
}

// Each item wants to be under what it reads. Crowded ones move apart, as far left as right.
function placeRow(row) {
  const mean = (numbers) => numbers.reduce((sum, x) => sum + x, 0) / (numbers.length || 1);
  for (const item of row) item.wanted = mean(item.above.map((source) => source.x));
  row.sort((a, b) => a.wanted - b.wanted);
  let edge = -Infinity;
  for (const item of row) {
    item.x = Math.max(item.wanted, edge + item.width / 2);
    edge = item.x + item.reach + GAP;
  }
  const drift = mean(row.map((item) => item.x - item.wanted));
  for (const item of row) item.x -= drift;
}

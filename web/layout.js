// The built-in layout: one pass from the inputs down. It is quick, and does little about crossings.

/**
 * What a layout is given. Nodes are numbers, and every edge leads to a lower row.
 * @typedef {object} Outline
 * @property {number[]} rows Each node's row, from 0.
 * @property {[from: number, to: number][]} edges
 * @property {number} width Of a node.
 * @property {number} gap Between neighbours in a row.
 */

/**
 * What a layout returns.
 * @typedef {object} Places
 * @property {number[]} nodes The middle of each node, from left to right.
 * @property {number[][]} bends For each edge, where it crosses each row between its ends.
 */

/** @type {(outline: Outline) => Places} */
export function layOut({ rows, edges, width, gap }) {
  const table = [];
  const add = (row, item) => {
    (table[row] ??= []).push(item);
    return item;
  };
  const nodes = rows.map((row) => add(row, { width, above: [] }));
  const bends = edges.map(([from, to]) => {
    const stops = [];
    for (let row = rows[from] + 1; row < rows[to]; row++) {
      stops.push(add(row, { width: 0, above: [stops.at(-1) ?? nodes[from]] }));
    }
    nodes[to].above.push(stops.at(-1) ?? nodes[from]);
    return stops;
  });
  table.forEach((row) => placeRow(row, gap));
  const middles = (items) => items.map((item) => item.x);
  return { nodes: middles(nodes), bends: bends.map(middles) };
}

// Each item wants to be under what it reads. Crowded ones move apart, as far left as right, and
// edges make way for nodes.
function placeRow(row, gap) {
  const mean = (items, of) => {
    const solid = items.some((item) => item.width) ? items.filter((item) => item.width) : items;
    return solid.reduce((sum, item) => sum + of(item), 0) / (solid.length || 1);
  };
  for (const item of row) item.wanted = mean(item.above, (source) => source.x);
  row.sort((a, b) => a.wanted - b.wanted);
  let edge = -Infinity;
  for (const item of row) {
    item.x = Math.max(item.wanted, edge + item.width / 2);
    edge = item.x + item.width / 2 + gap;
  }
  const drift = mean(row, (item) => item.x - item.wanted);
  for (const item of row) item.x -= drift;
}

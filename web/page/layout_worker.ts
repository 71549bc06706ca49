// The page's layout, by d3-dag. It orders each row for few crossings, and straightens the edges.

import * as dag from "d3-dag";

import type { Outline, Places } from "../layout.js";

// The simplex method gives the straightest edges, but is too slow for more nodes and bends than this.
const MOST_FOR_SIMPLEX = 250;

function layOut({ rows, edges, width, gap }: Outline): Places {
  const graph = dag.graph<number, undefined>();
  const nodes = rows.map((row) => graph.node(row));
  const links = edges.map(([from, to]) => graph.link(nodes[from], nodes[to]));
  const keepRows = () => {
    for (const node of nodes) node.y = node.data;
    return rows.reduce((last, row) => Math.max(last, row), 0);
  };
  const size = edges.reduce((sum, [from, to]) => sum + rows[to] - rows[from] - 1, rows.length);
  dag
    .sugiyama()
    .layering(keepRows)
    .decross(dag.decrossTwoLayer().passes(4))
    .coord(size <= MOST_FOR_SIMPLEX ? dag.coordSimplex() : dag.coordGreedy())
    .nodeSize([width, 1])
    .gap([gap, 1])(graph);
  return {
    nodes: nodes.map((node) => node.x),
    bends: links.map(({ points }) => points.slice(1, -1).map(([x]) => x)),
  };
}

self.onmessage = ({ data }: MessageEvent<Outline>) => {
  self.postMessage(layOut(data));
};

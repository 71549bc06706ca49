// Draws a report and its graph. Names come from model files, so they only ever become text nodes.
/* global layOut */

const report = JSON.parse(document.getElementById("data").textContent);
const { layers } = report;
const opened = new Set();
let chosen;

const NODE_HEIGHT = 42;
const LETTER_WIDTH = 7.9;
const SMALL_LETTER_WIDTH = 6.7;
// A graph of no more nodes than this starts with its scopes open.
const SMALL = 60;

const shapeText = (shape) => (shape ? `[${shape.join(", ")}]` : "[...]");
const tail = (name) => (name.length > 36 ? `…${name.slice(-35)}` : name);

function make(namespace, tag, attributes, ...children) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (...parts) => make("http://www.w3.org/1999/xhtml", ...parts);
const svg = (...parts) => make("http://www.w3.org/2000/svg", ...parts);

// Gives each layer the scopes that it lies in, outermost first: the models, calls and loops around
// it, and then the folders of its own name.
function assignScopes() {
  const around = [];
  for (const layer of layers) {
    const parent = around[layer.depth - 1];
    around[layer.depth] = layer;
    if (parent) parent.isScope = true;
    const folders = layer.name.split("/").slice(0, -1);
    const own = folders.map((_, i) => folders.slice(0, i + 1).join("/"));
    layer.scopes = [...new Set([...(parent ? [...parent.scopes, parent.name] : []), ...own])];
  }
}

// The layers on any way from the start of a finding's trace to the place where it does harm.
function pathOf(finding) {
  if (!finding) return new Set();
  const names = new Set([finding.cause, finding.at, ...finding.trace.map((step) => step.name)]);
  const after = new Set();
  for (const layer of layers) {
    if (names.has(layer.name) || layer.inputs.some((input) => after.has(layers[input.layer]))) {
      after.add(layer);
    }
  }
  const before = new Set(layers.filter((layer) => names.has(layer.name)));
  for (const layer of layers.toReversed()) {
    if (before.has(layer)) for (const input of layer.inputs) before.add(layers[input.layer]);
  }
  return new Set([...after].filter((layer) => before.has(layer)));
}

// The graph as it is shown: a folded scope is one node, and constants are left out.
function foldedGraph(path) {
  const nodes = new Map();
  const edges = new Map();
  const read = new Set(layers.flatMap((layer) => layer.inputs.map((input) => layers[input.layer])));
  const isShown = (layer) => read.has(layer) || (layer.inputs.length > 0 && !layer.isScope);
  const nodeOf = (layer) => {
    const scope = layer.scopes.find((name) => !opened.has(name));
    const key = scope ?? layer;
    if (!nodes.has(key)) nodes.set(key, { id: nodes.size, scope, members: new Set() });
    nodes.get(key).members.add(layer);
    return nodes.get(key);
  };
  for (const layer of layers.filter((each) => isShown(each) || path.has(each))) {
    const to = nodeOf(layer);
    for (const input of layer.inputs) {
      const from = nodeOf(layers[input.layer]);
      const key = `${from.id} ${to.id}`;
      const isLit = edges.get(key)?.isLit || (path.has(layer) && path.has(layers[input.layer]));
      if (from !== to) edges.set(key, { from, to, isLit, shape: input.shape });
    }
  }
  for (const node of nodes.values()) {
    const [first] = node.members;
    node.name = node.scope ?? first.name;
    node.detail = node.scope ? `${node.members.size} inside` : first.op;
    node.width = Math.max(tail(node.name).length, node.detail.length) * LETTER_WIDTH + 24;
    node.reach = node.width / 2;
  }
  // All that leave a node start at one point, where there is room for one shape.
  for (const { from, shape } of edges.values()) {
    from.shapeText ??= shapeText(shape);
    from.reach = Math.max(from.reach, from.shapeText.length * SMALL_LETTER_WIDTH);
  }
  return [[...nodes.values()], [...edges.values()]];
}

function drawEdge({ from, points, shape, isLit }) {
  const ends = points.flatMap(({ x, y }) => [-1, 1].map((side) => [x, y + (side * NODE_HEIGHT) / 2]));
  const line = ends.slice(1, -1).map(([x, y], i, all) => {
    if (i === 0) return `M${x},${y}`;
    const middle = (all[i - 1][1] + y) / 2;
    return `C${all[i - 1][0]},${middle} ${x},${middle} ${x},${y}`;
  });
  const [x, y] = ends[1];
  const text = shapeText(shape);
  const parts = [svg("title", {}, text), svg("path", { d: line.join("") })];
  if (text === from.shapeText) parts.push(svg("text", { x: x + 6, y: y + 15 }, text));
  return svg("g", { class: `edge ${isLit ? "lit" : ""}` }, ...parts);
}

function drawNode(node, path) {
  const members = [...node.members];
  const drawn = svg(
    "g",
    { class: "node", transform: `translate(${node.x},${node.y})` },
    svg("title", {}, node.name),
    svg("rect", { x: -node.width / 2, y: -NODE_HEIGHT / 2, width: node.width, height: NODE_HEIGHT, rx: 6 }),
    svg("text", { y: -3 }, tail(node.name)),
    svg("text", { y: 13 }, node.detail),
  );
  drawn.classList.toggle("lit", members.some((layer) => path.has(layer)));
  drawn.classList.toggle("fails", members.some((layer) => layer.name === chosen?.at));
  if (!node.scope) return drawn;
  drawn.classList.add("scope");
  drawn.setAttribute("tabindex", 0);
  drawn.setAttribute("role", "button");
  drawn.onclick = () => {
    opened.add(node.scope);
    drawGraph();
  };
  drawn.onkeydown = (event) => event.key === "Enter" && drawn.onclick();
  return drawn;
}

function drawGraph() {
  const path = pathOf(chosen);
  const [nodes, edges] = foldedGraph(path);
  const graph = document.getElementById("graph");
  for (const [name, size] of Object.entries(layOut(nodes, edges))) graph.setAttribute(name, size);
  graph.replaceChildren();
  for (const edge of edges) graph.append(drawEdge(edge));
  for (const node of nodes) graph.append(drawNode(node, path));
}

// Lights a finding's path, and folds every scope but those that hold its two ends.
function choose(finding) {
  chosen = finding;
  opened.clear();
  for (const layer of layers) {
    const isEnd = layer.name === finding?.at || layer.name === finding?.cause;
    if (isEnd || layers.length <= SMALL) for (const scope of layer.scopes) opened.add(scope);
  }
  document.querySelectorAll(".finding").forEach((button, i) => {
    button.setAttribute("aria-pressed", report.findings[i] === finding);
  });
  drawGraph();
  document.querySelector(".fails")?.scrollIntoView({ block: "center", inline: "center" });
}

function drawReport() {
  document.title = document.getElementById("title").textContent = report.title;
  const verdict = document.getElementById("verdict");
  verdict.textContent = verdict.className = report.verdict;
  const tensor = ({ name, dtype, shape }) => `${name} ${dtype} ${shapeText(shape)}`;
  const facts = [
    ["format", report.format],
    ...report.inputs.map((input) => ["input", tensor(input)]),
    ...report.outputs.map((output) => ["output", tensor(output)]),
    ...report.requires.map((requirement) => ["needs", requirement]),
  ];
  for (const [term, text] of facts) {
    document.getElementById("interface").append(html("dt", {}, term), html("dd", {}, text));
  }
  for (const finding of report.findings) {
    const button = html(
      "button",
      { class: `finding ${finding.severity}` },
      html("b", {}, `${finding.severity}[${finding.code}]`),
      html("span", {}, finding.message),
      html("i", {}, finding.help),
    );
    button.onclick = () => choose(finding);
    document.getElementById("findings").append(button);
  }
}

assignScopes();
drawReport();
choose(report.findings[0]);

// Draws only what is in view. Nodes that can be read are elements; all else is a few SVG paths.

import { html, printable, shapeText, svg } from "./dom.js";
import { CARD, ROW_HEIGHT } from "./geometry.js";

/** Below this scale, a node is a plain block. */
export const READABLE = 0.4;
// The least that a block takes on the screen, in pixels.
const SPECK = 3;
// With more nodes than this in view, their edges are a blur that is slow to draw.
const CROWD = 1000;

function cardOf(node) {
  const mark = node.isFailure ? "here" : node.isCause && "cause";
  const saysOp = node.name.includes(`/${node.op}`);
  const shapes = node.shapes.map(shapeText).join(" ");
  const card = html(
    "div",
    { class: "node", title: printable(`${node.name}\n${node.op}\n${shapes}`) },
    html("span", { class: "name" }, html("bdi", {}, node.name)),
    !saysOp && html("span", { class: "op" }, node.op),
    html("span", { class: "shape" }, shapes.replace(/ ([-+]) /g, "$1")),
    mark && html("span", { class: "mark" }, mark),
  );
  card.classList.toggle("scope", node.scope !== undefined);
  card.classList.toggle("outside", node.members[0].isOutside === true);
  card.classList.toggle("lit", node.isLit);
  card.classList.toggle("cause", node.isCause);
  card.classList.toggle("fails", node.isFailure);
  card.style.left = `${node.x - CARD.width / 2}px`;
  card.style.top = `${node.y - CARD.height / 2}px`;
  return card;
}

export class Painter {
  #cards = new Map();
  #sheet = html("div", { class: "sheet", "aria-hidden": true });
  #paths = Object.fromEntries(
    ["wires", "litWires", "blocks", "litBlocks"].map((name) => [name, svg("path", { class: name })]),
  );

  constructor(stage) {
    stage.append(svg("svg", { "aria-hidden": true }, ...Object.values(this.#paths)), this.#sheet);
  }

  paint({ nodes, edges }, camera, selected) {
    const { box: view, scale } = camera;
    const onScreen = ({ x, y }) => [(x - view.left) * scale, (y - view.top) * scale];
    const isNear = ({ x, y }) =>
      Math.abs(x - camera.x) < (view.right - view.left + CARD.width) / 2 &&
      Math.abs(y - camera.y) < (view.bottom - view.top + ROW_HEIGHT) / 2;
    const crossesView = ({ box }) =>
      box.top < view.bottom && box.bottom > view.top && box.left < view.right && box.right > view.left;

    const near = nodes.filter(isNear);
    const blocks = scale < READABLE ? near : [];
    const wires = near.length <= CROWD && ROW_HEIGHT * scale > SPECK ? edges.filter(crossesView) : [];
    const [isLit, isUnlit] = [(one) => one.isLit, (one) => !one.isLit];
    this.#paths.wires.setAttribute("d", wirePath(wires.filter(isUnlit), onScreen));
    this.#paths.litWires.setAttribute("d", wirePath(wires.filter(isLit), onScreen));
    this.#paths.blocks.setAttribute("d", blockPath(blocks.filter(isUnlit), onScreen, scale));
    this.#paths.litBlocks.setAttribute("d", blockPath(blocks.filter(isLit), onScreen, scale));

    this.#showCards(new Set(scale < READABLE ? [] : near), selected);
    const [across, down] = onScreen({ x: 0, y: 0 }).map(Math.round);
    this.#sheet.style.transform = `translate(${across}px, ${down}px) scale(${scale})`;
  }

  /** Call it when nodes have moved. */
  clear() {
    this.#showCards(new Set());
  }

  #showCards(nodes, selected) {
    for (const [node, card] of this.#cards) {
      if (nodes.has(node)) continue;
      card.remove();
      this.#cards.delete(node);
    }
    for (const node of nodes) {
      if (!this.#cards.has(node)) this.#cards.set(node, this.#sheet.appendChild(cardOf(node)));
      this.#cards.get(node).classList.toggle("selected", node === selected);
    }
  }
}

function wirePath(edges, onScreen) {
  let path = "";
  for (const { points } of edges) {
    let last;
    for (const point of points) {
      const [x, y] = onScreen(point).map(Math.round);
      if (!last) {
        path += `M${x},${y}`;
      } else {
        const middle = (last.y + y) / 2;
        path += x === last.x ? `V${y}` : `C${last.x},${middle} ${x},${middle} ${x},${y}`;
      }
      last = { x, y };
    }
  }
  return path;
}

// From far away, many nodes fall on one speck, which is drawn once.
function blockPath(nodes, onScreen, scale) {
  const [width, height] = [CARD.width, CARD.height].map((size) => Math.max(size * scale, SPECK));
  const corners = new Set();
  for (const [x, y] of nodes.map(onScreen)) {
    corners.add(`M${Math.round(x - width / 2)},${Math.round(y - height / 2)}`);
  }
  const outline = `h${width.toFixed(1)}v${height.toFixed(1)}h-${width.toFixed(1)}z`;
  return [...corners, ""].join(outline);
}

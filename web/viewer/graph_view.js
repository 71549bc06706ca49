// The graph as something to explore: what is folded and selected, by pointer or by keyboard.

import { Arranger } from "./arranger.js";
import { Camera } from "./camera.js";
import { countOf, fill, html, shapeText } from "./dom.js";
import { CARD, boxOf, outlineOf, place } from "./geometry.js";
import { Graph } from "./graph.js";
import { Painter, READABLE } from "./painter.js";

const ZOOM_STEP = 1.4;
const PAN_STEP = 120;
// The view is never made smaller than this to fit something in, unless the user asks.
const EASY_TO_READ = 0.72;
const KEYS_HINT = "Arrows move, Enter opens a scope, Backspace folds it, + and − zoom, 0 fits";

function toolButton(label, text, onclick) {
  return Object.assign(html("button", { "aria-label": label, title: label }, text), { onclick });
}

export class GraphView {
  #graph = new Graph([]);
  #opened = new Set();
  // The folded graph that is on the screen, once it has been placed.
  #scene;
  #selected;
  // What to do with the view once the next scene has been placed.
  #arrival;
  #isPaintDue = false;
  #stage = html("div", {
    class: "stage",
    tabindex: 0,
    role: "application",
    "aria-label": `The model's graph. ${KEYS_HINT}`,
  });
  #caption = html("p", { class: "caption", "aria-live": "polite" });
  #search = html("input", { type: "search", placeholder: "Find", "aria-label": "Find a layer" });
  #scopesButton = Object.assign(html("button", {}), { onclick: () => this.#toggleScopes() });
  #painter = new Painter(this.#stage);
  #camera = new Camera(this.#stage, {
    onMove: () => this.#repaint(),
    onClick: (point) => this.#click(point),
  });
  #arranger;

  constructor(element, layouts) {
    this.element = element;
    this.#arranger = new Arranger(layouts);
    this.#stage.onkeydown = (event) => this.#press(event);
    this.#search.onkeydown = (event) => void (event.key === "Enter" && this.#findNext());
    const tools = html(
      "div",
      { class: "tools" },
      this.#search,
      this.#scopesButton,
      toolButton("Zoom out", "−", () => this.#camera.zoom(1 / ZOOM_STEP)),
      toolButton("Zoom in", "+", () => this.#camera.zoom(ZOOM_STEP)),
      toolButton("Fit the whole graph", "Fit", () => this.#fit()),
    );
    fill(element, this.#stage, this.#caption, tools).classList.add("graph");
  }

  /** `isNew` starts afresh. `seeks` goes to the finding; otherwise the view stays where it is. */
  show(layers, finding, { isNew, seeks }) {
    const graph = (this.#graph = new Graph(layers, finding));
    this.element.dataset.severity = finding?.severity ?? "";
    if (isNew) {
      this.#opened = graph.overview();
      this.#scene = this.#selected = undefined;
      this.#search.value = "";
      this.#repaint();
    }
    const goes = isNew || (seeks && graph.path.size > 0);
    if (goes) for (const end of [graph.cause, graph.failure]) this.#unfold(end);
    this.#refold(goes ? () => this.#seek() : this.#arrival);
  }

  #unfold(layer) {
    for (const scope of layer?.scopes ?? []) this.#opened.add(scope);
  }

  #refold(arrival) {
    const scene = this.#graph.fold(this.#opened);
    this.#arrival = arrival;
    this.#scopesButton.hidden = this.#graph.scopes.size === 0;
    fill(this.#scopesButton, scene.nodes.some(isFolded) ? "Open all" : "Fold all");
    this.#arranger.request(outlineOf(scene), (places) => this.#enter(scene, places));
  }

  // What the user was looking at stays where it is on the screen.
  #enter(scene, places) {
    const camera = this.#camera;
    const anchor = this.#selected ?? closest(this.#scene?.nodes ?? [], camera);
    const offset = anchor && { x: camera.x - anchor.x, y: camera.y - anchor.y };
    place(scene, places);
    this.#scene = scene;
    this.#painter.clear();
    camera.measure();
    if (scene.nodes.length > 0) camera.limits = boxOf(scene.nodes, CARD);

    const { name } = anchor?.members[0] ?? {};
    const heir = scene.nodeOf.get(this.#graph.shown.find((layer) => layer.name === name));
    if (heir) camera.moveTo(heir.x + offset.x, heir.y + offset.y);
    this.#select(this.#selected && heir);
    if (scene.nodes.length > 0) this.#arrival?.();
    this.#arrival = undefined;
  }

  #repaint() {
    if (this.#isPaintDue) return;
    this.#isPaintDue = true;
    requestAnimationFrame(() => {
      this.#isPaintDue = false;
      this.#painter.paint(this.#scene ?? { nodes: [], edges: [] }, this.#camera, this.#selected);
    });
  }

  // Shows the whole graph if it can be read so, or else the whole path, or else where that ends.
  #seek() {
    const { nodes } = this.#scene;
    const camera = this.#camera;
    const lit = nodes.filter((node) => node.isLit);
    const end = lit.find((node) => node.isFailure) ?? lit.at(-1);
    const boxes = [nodes, lit].filter((some) => some.length > 0).map((some) => boxOf(some, CARD));
    const whole = boxes.find((box) => camera.scaleFor(box) >= EASY_TO_READ);
    const start = nodes.find((node) => node.row === 0);
    if (whole) camera.frame(whole);
    else camera.frame(boxOf([end ?? start], CARD), EASY_TO_READ);
  }

  #fit() {
    this.#camera.frame(this.#camera.limits);
  }

  #select(node) {
    this.#selected = node;
    this.#repaint();
    if (!node) {
      const size = countOf(this.#graph.shown.filter((layer) => !layer.isOutside).length, "node");
      const hint = html("span", { class: "hint" }, KEYS_HINT);
      fill(this.#caption, html("span", { class: "size" }, size), hint);
      return;
    }
    const shapes = (all) => all.map(shapeText).join(" ");
    const given = node.ins.length > 0 ? `${shapes(node.ins.map((edge) => edge.shape))} → ` : "";
    const parameters = node.members.reduce((sum, layer) => sum + (layer.parameters ?? 0), 0);
    fill(
      this.#caption,
      html("b", {}, node.name),
      html("span", {}, node.op),
      parameters > 0 && html("span", {}, countOf(parameters, "parameter")),
      html("code", {}, given + shapes(node.shapes)),
    );
  }

  #goTo(node) {
    if (!node) return;
    this.#select(node);
    if (this.#camera.scale < READABLE) this.#camera.moveTo(node.x, node.y, EASY_TO_READ);
    this.#camera.reveal(boxOf([node], CARD));
  }

  #click({ x, y }) {
    const isHit = (node) =>
      Math.abs(node.x - x) <= CARD.width / 2 && Math.abs(node.y - y) <= CARD.height / 2;
    const node = this.#scene?.nodes.find(isHit);
    this.#select(node);
    if (this.#camera.scale < READABLE) this.#goTo(node);
    else this.#open(node);
  }

  #open(node) {
    if (!node || !isFolded(node)) return;
    this.#opened.add(node.scope);
    this.#refold();
  }

  #foldAround(node) {
    const { scopes } = node?.members[0] ?? { scopes: [] };
    const depth = node && isFolded(node) ? scopes.indexOf(node.scope) : scopes.length;
    if (this.#opened.delete(scopes[depth - 1])) this.#refold();
  }

  #toggleScopes() {
    this.#opened = this.#scene?.nodes.some(isFolded) ? this.#graph.scopes : new Set();
    this.#refold();
  }

  // By name or by op, going on from the selection.
  #findNext() {
    const wanted = this.#search.value.trim().toLowerCase();
    const { shown } = this.#graph;
    const after = shown.indexOf(this.#selected?.members[0]) + 1;
    const matches = ({ name, op }) => `${name} ${op}`.toLowerCase().includes(wanted);
    const found = shown.slice(after).find(matches) ?? shown.find(matches);
    if (!found) return void fill(this.#caption, `No layer has “${wanted}” in its name or its op.`);
    this.#unfold(found);
    this.#refold(() => this.#goTo(this.#scene.nodeOf.get(found)));
  }

  #press(event) {
    if (!this.#scene || event.ctrlKey || event.metaKey || event.altKey) return;
    const { nodes } = this.#scene;
    const [camera, from] = [this.#camera, this.#selected];
    const arrow = (across, down, candidates) => () => {
      if (event.shiftKey) camera.pan(across * PAN_STEP, down * PAN_STEP);
      else this.#goTo(from ? closest(candidates(), from) : closest(nodes, camera));
    };
    const beside = (side) => nodes.filter(({ row, x }) => row === from.row && (x - from.x) * side > 0);
    const actions = {
      ArrowUp: arrow(0, -1, () => from.ins.map((edge) => edge.from)),
      ArrowDown: arrow(0, 1, () => from.outs.map((edge) => edge.to)),
      ArrowLeft: arrow(-1, 0, () => beside(-1)),
      ArrowRight: arrow(1, 0, () => beside(1)),
      PageUp: () => camera.pan(0, PAN_STEP - camera.height),
      PageDown: () => camera.pan(0, camera.height - PAN_STEP),
      Home: () => this.#goTo(nodes[0]),
      End: () => this.#goTo(nodes.at(-1)),
      Enter: () => this.#open(from),
      Backspace: () => this.#foldAround(from),
      Escape: () => this.#select(undefined),
      "+": () => camera.zoom(ZOOM_STEP),
      "=": () => camera.zoom(ZOOM_STEP),
      "-": () => camera.zoom(1 / ZOOM_STEP),
      0: () => this.#fit(),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }
}

function isFolded(node) {
  return node.scope !== undefined;
}

function closest(nodes, { x, y }) {
  const distance = (node) => Math.hypot(node.x - x, node.y - y);
  return nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best), nodes[0]);
}

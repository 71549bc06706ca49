// From the engine's layers to the graph that is shown: scopes, a finding's path, and folding.

// At first, scopes are opened level by level for as long as there are no more nodes than this.
const COMFORTABLE = 80;

/** The layers with one finding's path marked on them. The finding may be undefined. */
export class Graph {
  constructor(described, finding) {
    this.layers = described.map((layer) => ({ ...layer }));
    const loss = finding && this.#addLoss(finding.trace);
    this.#assignScopes();
    this.#feedLoops();
    const named = (name) => this.layers.find((layer) => layer.name === name);
    this.failure = finding && (named(finding.at) ?? loss);
    this.cause = finding && named(finding.cause);
    this.path = finding ? this.#pathOf(finding) : new Set();

    // Constants are left out.
    const read = new Set(this.layers.flatMap((layer) => this.#sourcesOf(layer)));
    const computes = (layer) => layer.inputs.length > 0 && !layer.isScope;
    this.shown = this.layers.filter(
      (layer) => read.has(layer) || computes(layer) || this.path.has(layer) || layer.op === "Input",
    );
    this.#dropLoneScopes();
  }

  get scopes() {
    return new Set(this.shown.flatMap((layer) => layer.scopes));
  }

  /** The scopes to open for a first look. */
  overview() {
    const countAt = (depth) => new Set(this.shown.map((one) => one.scopes[depth] ?? one)).size;
    const deepest = this.shown.reduce((most, layer) => Math.max(most, layer.scopes.length), 0);
    let depth = 0;
    while (depth < deepest && (countAt(depth + 1) <= COMFORTABLE || countAt(depth) <= 3)) depth++;
    return new Set(this.shown.flatMap((layer) => layer.scopes.slice(0, depth)));
  }

  /** Nodes and edges, where a scope that is not among the `opened` is one node. */
  fold(opened) {
    const nodes = new Map();
    const nodeOf = new Map();
    for (const layer of this.shown) {
      const scope = layer.scopes.find((name) => !opened.has(name));
      const key = scope ?? layer;
      if (!nodes.has(key)) nodes.set(key, { id: nodes.size, scope, members: [], ins: [], outs: [] });
      nodeOf.set(layer, nodes.get(key));
      nodes.get(key).members.push(layer);
    }
    const edges = new Map();
    for (const layer of this.shown) {
      for (const { layer: position, shape } of layer.inputs) {
        const source = this.layers[position];
        const [from, to] = [nodeOf.get(source), nodeOf.get(layer)];
        if (from === to) continue;
        const key = from.id * nodes.size + to.id;
        if (!edges.has(key)) edges.set(key, { from, to, shape, isLit: false });
        edges.get(key).isLit ||= this.path.has(layer) && this.path.has(source);
      }
    }
    for (const edge of edges.values()) {
      edge.from.outs.push(edge);
      edge.to.ins.push(edge);
    }
    for (const node of nodes.values()) this.#describe(node);
    return { nodes: [...nodes.values()], edges: [...edges.values()], nodeOf };
  }

  #describe(node) {
    const { members, scope, outs } = node;
    node.name = scope ?? members[0].name;
    node.op = scope === undefined ? members[0].op : `${members.length} inside`;
    node.shapes = outs.length > 0 ? [outs.at(-1).shape] : members.at(-1).shapes;
    if (scope === undefined && members[0].shapes.length > 0) node.shapes = members[0].shapes;
    node.isLit = members.some((layer) => this.path.has(layer));
    node.isCause = members.includes(this.cause);
    node.isFailure = members.includes(this.failure);
  }

  #sourcesOf(layer) {
    return layer.inputs.map((input) => this.layers[input.layer]);
  }

  // The loss and its labels are no layers, but a trace may end in them.
  #addLoss(trace) {
    const positionOf = (step) => this.layers.findIndex((layer) => layer.name === step.name);
    const start = trace.findIndex((step) => step.name === "loss");
    if (start < 1 || positionOf(trace[start]) >= 0 || positionOf(trace[start - 1]) < 0) return;
    const add = ({ name, op, shape }, inputs = []) =>
      this.layers.push({ name, op, depth: 0, inputs, shapes: [shape], isOutside: true }) - 1;
    add(trace[start], [
      { layer: positionOf(trace[start - 1]), shape: trace[start - 1].shape },
      ...trace.slice(start + 1).map((labels) => ({ layer: add(labels), shape: labels.shape })),
    ]);
    return this.layers.at(-1);
  }

  // Gives each layer the scopes that it lies in, outermost first: the models, calls and loops
  // around it, and then the folders of its own name.
  #assignScopes() {
    const around = [];
    for (const layer of this.layers) {
      const parent = around[layer.depth - 1];
      around[layer.depth] = layer;
      if (parent) parent.isScope = true;
      const folders = layer.isOutside ? [] : layer.name.split("/").slice(0, -1);
      const own = folders.map((_, i) => folders.slice(0, i + 1).join("/"));
      layer.scopes = [...new Set([...(parent ? [...parent.scopes, parent.name] : []), ...own])];
    }
  }

  // A loop that lists no inputs would float at the top, so it is given what its body takes in.
  #feedLoops() {
    for (const [position, loop] of this.layers.entries()) {
      if (!loop.isScope || loop.inputs.length > 0) continue;
      const end = this.layers.findIndex((layer, i) => i > position && layer.depth <= loop.depth);
      const body = this.layers.slice(position + 1, end < 0 ? undefined : end);
      const taken = body.flatMap((layer) => layer.inputs).filter((input) => input.layer < position);
      if (body.some((layer) => this.#sourcesOf(layer).includes(loop))) loop.inputs = taken;
    }
  }

  #dropLoneScopes() {
    const sizes = new Map();
    for (const scope of this.shown.flatMap((layer) => layer.scopes)) {
      sizes.set(scope, (sizes.get(scope) ?? 0) + 1);
    }
    for (const layer of this.shown) layer.scopes = layer.scopes.filter((one) => sizes.get(one) > 1);
  }

  // The layers on any way from the start of a finding's trace to the place where it does harm.
  #pathOf({ cause, at, trace }) {
    const names = new Set([cause, at, ...trace.map((step) => step.name)]);
    const after = new Set(this.layers.filter((layer) => names.has(layer.name)));
    const before = new Set(after);
    for (const layer of this.layers) {
      if (this.#sourcesOf(layer).some((source) => after.has(source))) after.add(layer);
    }
    for (const layer of this.layers.toReversed()) {
      if (before.has(layer)) for (const source of this.#sourcesOf(layer)) before.add(source);
    }
    return new Set([...after].filter((layer) => before.has(layer)));
  }
}

// Asks two layouts for places: a quick one, and perhaps a better one that takes its time.

// Waiting this long for the better layout is less of a bother than seeing the graph jump.
const PATIENCE_MS = 250;

export class Arranger {
  #key;
  #places;
  #arrange;

  constructor({ quick, better }) {
    this.quick = quick;
    this.better = better;
  }

  /** Calls `arrange` with places, and again if better ones come before the next request does. */
  request(outline, arrange) {
    this.#arrange = arrange;
    const key = JSON.stringify(outline);
    if (key === this.#key) {
      if (this.#places) arrange(this.#places);
      return;
    }
    this.#key = key;
    this.#places = undefined;
    const deliver = (places) => {
      if (key === this.#key) this.#arrange((this.#places = places));
    };
    const makeDo = () => {
      if (key === this.#key && !this.#places) deliver(this.quick(outline));
    };
    if (!this.better || outline.edges.length === 0) return makeDo();
    this.better(outline).then(deliver, makeDo);
    setTimeout(makeDo, PATIENCE_MS);
  }
}

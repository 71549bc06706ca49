// Which part of the graph is in view, and the gestures that change it.

const MARGIN = 40;
const LARGEST_SCALE = 2;
// A press that moves by less than this is a click.
const SLIP = 4;
const PIXELS_PER_LINE = 20;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  /** The point of the graph that is in the middle of the view. */
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;
  /** The box around the whole graph, which never leaves the view. */
  limits = { left: 0, top: 0, right: 1, bottom: 1 };
  #pointers = new Map();
  #travel = 0;

  constructor(stage, { onMove, onClick }) {
    this.stage = stage;
    this.onMove = onMove;
    new ResizeObserver(() => {
      this.measure();
      onMove();
    }).observe(stage);
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    stage.onpointerdown = (event) => this.#press(event);
    stage.onpointermove = (event) => this.#drag(event);
    stage.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    stage.onpointerup = (event) => {
      const wasDown = this.#pointers.delete(event.pointerId);
      if (wasDown && this.#travel < SLIP) onClick(this.#pointAt(event));
    };
  }

  /** The part of the graph that is in view. */
  get box() {
    const [across, down] = [this.width, this.height].map((size) => size / 2 / this.scale);
    const { x, y } = this;
    return { left: x - across, right: x + across, top: y - down, bottom: y + down };
  }

  measure() {
    this.width = this.stage.clientWidth;
    this.height = this.stage.clientHeight;
  }

  moveTo(x, y, scale = this.scale) {
    const { left, top, right, bottom } = this.limits;
    this.scale = this.#allowed(scale);
    this.x = clamp(x, left, right);
    this.y = clamp(y, top, bottom);
    this.onMove();
  }

  /** By pixels of the screen. */
  pan(across, down) {
    this.moveTo(this.x + across / this.scale, this.y + down / this.scale);
  }

  /** The point `around` stays where it is on the screen. */
  zoom(factor, around = this) {
    const scale = this.#allowed(this.scale * factor);
    const pulled = (middle, still) => still + ((middle - still) * this.scale) / scale;
    this.moveTo(pulled(this.x, around.x), pulled(this.y, around.y), scale);
  }

  /** The scale, up to life size, at which the whole of a box is in view. */
  scaleFor({ left, top, right, bottom }) {
    const fit = (room, size) => Math.max(room - 2 * MARGIN, MARGIN) / size;
    return Math.min(fit(this.width, right - left), fit(this.height, bottom - top), 1);
  }

  /** Goes to a box, and shows as much of the rest of the graph as it can. */
  frame(box, scale = this.scaleFor(box)) {
    const along = (start, end, room) => {
      const reach = (room / 2 - MARGIN) / scale;
      const [first, last] = [this.limits[start] + reach, this.limits[end] - reach];
      return first > last ? (first + last) / 2 : clamp((box[start] + box[end]) / 2, first, last);
    };
    this.moveTo(along("left", "right", this.width), along("top", "bottom", this.height), scale);
  }

  /** Moves no further than it must to have a box in view. */
  reveal({ left, top, right, bottom }) {
    const [across, down] = [this.width, this.height].map((size) => (size / 2 - MARGIN) / this.scale);
    const x = clamp(this.x, right - across, left + across);
    this.moveTo(x, clamp(this.y, bottom - down, top + down));
  }

  #allowed(scale) {
    return clamp(scale, Math.min(this.scaleFor(this.limits), 0.25), LARGEST_SCALE);
  }

  #pointAt({ clientX, clientY }) {
    const corner = this.stage.getBoundingClientRect();
    const { left, top } = this.box;
    const { scale } = this;
    return { x: left + (clientX - corner.left) / scale, y: top + (clientY - corner.top) / scale };
  }

  // A pinch on a touchpad comes as the wheel with Ctrl.
  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (!event.ctrlKey && !event.metaKey) this.pan(across, down);
    else this.zoom(Math.exp(-clamp(down, -30, 30) / 100), this.#pointAt(event));
  }

  #press(event) {
    if (event.button !== 0) return;
    this.#travel = this.#pointers.size === 0 ? 0 : Infinity;
    this.#pointers.set(event.pointerId, event);
    this.stage.setPointerCapture(event.pointerId);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
    this.#pointers.set(event.pointerId, event);
    this.#travel += apart(event, last);
    if (other) this.zoom(apart(event, other) / (apart(last, other) || 1), this.#pointAt(other));
    else this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
  }
}

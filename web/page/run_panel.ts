import { countOf, html, shapeText } from "../viewer/dom.js";
import { byId } from "./elements.js";
import { FileField } from "./file_field.js";
import { describeOutputs } from "./outputs.js";
import { type Subject, warningCards } from "./panel.js";
import { type Run, type Trial, isImage, run } from "./running.js";
import { Task } from "./task.js";
import { withWarnings } from "./warnings.js";

function thumbnail(file: File): HTMLElement {
  const image = html("img", { alt: "", src: URL.createObjectURL(file) });
  image.onload = image.onerror = () => {
    URL.revokeObjectURL(image.src);
  };
  return image;
}

function circumstances({ inputs, milliseconds, steps }: Run, image: File | undefined): HTMLElement {
  const onGpu = steps.filter(({ backend }) => backend === "webgpu").length;
  const time = milliseconds.toFixed(milliseconds < 10 ? 1 : 0);
  const shapes = Object.values(inputs).map(({ shape }) => shapeText(shape));
  const words = html(
    "div",
    {},
    html("b", {}, `${time} ms on ${onGpu > 0 ? "WebGPU" : "the CPU"}`),
    onGpu > 0 && html("p", { class: "aside" }, `for ${onGpu} of ${countOf(steps.length, "step")}`),
    html("p", { class: "aside" }, "given as ", html("code", {}, shapes.join(" "))),
  );
  return html("div", { class: "given" }, image && thumbnail(image), words);
}

export class RunPanel {
  readonly #task = new Task(byId("running", "div"));
  readonly #pixels = byId("pixels", "select");
  readonly #device = byId("device", "select");
  readonly #data = new FileField(byId("run-data", "div"), "Input", "An image, or .npy data", () => {
    this.#start();
  });
  #classes: string[] = [];

  constructor(private readonly subject: Subject) {
    byId("run-button", "button").onclick = () => {
      if (this.#data.files.length === 0) this.#data.choose();
      else if (!this.#task.isBusy) this.#start();
    };
    this.#pixels.onchange = this.#device.onchange = this.#start.bind(this);
  }

  reset(files: File[] = [], classes: string[] = []): void {
    this.#data.files = files;
    this.#classes = classes;
    this.#pixels.selectedIndex = 0;
  }

  runOn(files: File[]): void {
    this.#data.files = files;
    this.#start();
  }

  clear(): void {
    this.#task.clear();
  }

  #start(): void {
    const { files } = this.#data;
    this.clear();
    if (files.length === 0) return;
    const { model, criteria } = this.subject;
    const pixels = this.#pixels.value.split(":").map(Number) as Trial["pixels"];
    const trial = { files, pixels, backend: this.#device.value };
    const work = withWarnings(() =>
      model.withShapes(criteria.shapes, (engine) => run(engine, model.declared, trial)),
    );
    void this.#task.start("Running…", work, (done) => [
      circumstances(done, files.find(isImage)),
      ...describeOutputs(done.outputs, this.#classes),
      ...warningCards(done.warnings),
    ]);
  }
}

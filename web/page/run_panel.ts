import { type Child, html, shapeText } from "../viewer/dom.js";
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

function timing({ milliseconds, steps }: Run): string {
  const onGpu = steps.filter(({ backend }) => backend === "webgpu").length;
  const where = onGpu > 0 ? `WebGPU (${onGpu} of ${steps.length} steps)` : "the CPU";
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms on ${where}`;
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
    const { model, question } = this.subject;
    const pixels = this.#pixels.value.split(":").map(Number) as Trial["pixels"];
    const trial = { files, pixels, backend: this.#device.value };
    const work = withWarnings(() =>
      model.withShapes(question.shapes, (engine) => run(engine, model.declared, trial)),
    );
    void this.#task.start("Running…", work, (done) => [
      this.#given(files, done),
      ...describeOutputs(done.outputs, this.#classes),
      ...warningCards(done.warnings),
    ]);
  }

  #given(files: File[], done: Run): Child {
    const image = files.find(isImage);
    const shapes = Object.values(done.inputs).map(({ shape }) => shapeText(shape));
    const given = html("p", { class: "aside" }, "given as ", html("code", {}, shapes.join(" ")));
    const words = html("div", {}, html("b", {}, timing(done)), given);
    return html("div", { class: "given" }, image && thumbnail(image), words);
  }
}

import { fill, html } from "../viewer/dom.js";
import { byId, downloadButton } from "./elements.js";
import { FORMATS, formatNamed } from "./formats.js";
import { type Subject, goodNews, warningCards } from "./panel.js";
import { Task } from "./task.js";
import { withWarnings } from "./warnings.js";

export class ConvertPanel {
  readonly #task = new Task(byId("converting", "div"));
  readonly #format = byId("format", "select");

  constructor(private readonly subject: Subject) {
    this.#format.onchange = this.clear.bind(this);
    byId("convert-button", "button").onclick = () => {
      if (!this.#task.isBusy) this.#start();
    };
  }

  /** Offers the formats that the model can become. */
  reset(): void {
    const own = formatNamed(this.subject.model.declared.format);
    const others = FORMATS.filter((one) => one !== own && (own?.holdsLayers ?? !one.holdsLayers));
    fill(this.#format, ...others.map(({ name, title }) => html("option", { value: name }, title)));
  }

  clear(): void {
    this.#task.clear();
  }

  #start(): void {
    const { model, question } = this.subject;
    const format = this.#format.value;
    const work = withWarnings(async () => ({ file: await model.convert(format, question.shapes) }));
    void this.#task.start("Converting, and comparing with the original…", work, (done) => [
      goodNews("Converted"),
      ...warningCards(done.warnings),
      downloadButton(done.file),
    ]);
  }
}

import { fill, html } from "../viewer/dom.js";
import { byId, downloadButton } from "./elements.js";
import { FORMATS, formatNamed } from "./formats.js";
import { type Subject, goodNews, warningCards } from "./panel.js";
import { Task } from "./task.js";
import { withWarnings } from "./warnings.js";

export class ConvertPanel {
  readonly #task = new Task(byId("converting", "div"), (finding) =>
    this.subject.buttonsFor(finding),
  );
  readonly #button = byId("convert-button", "button");
  readonly #format = byId("format", "select");

  constructor(private readonly subject: Subject) {
    this.#format.onchange = this.clear.bind(this);
    this.#button.onclick = () => {
      if (!this.#task.isBusy) this.#start();
    };
  }

  /** Offers the formats that the model can become. */
  reset(): void {
    const own = formatNamed(this.subject.model.declared.format);
    const others = FORMATS.filter((one) => one !== own && (own?.holdsLayers ?? !one.holdsLayers));
    fill(this.#format, ...others.map(({ name, title }) => html("option", { value: name }, title)));
  }

  offers(format: string): boolean {
    return Array.from(this.#format.options).some(({ value }) => value === format);
  }

  /** Chooses one of the formats that are offered, and presses Convert. */
  press(format: string): void {
    this.#format.value = format;
    this.#button.focus();
    this.#button.click();
  }

  clear(): void {
    this.#task.clear();
  }

  #start(): void {
    const { model, criteria } = this.subject;
    const format = this.#format.value;
    const work = withWarnings(async () => ({ file: await model.convert(format, criteria.shapes) }));
    void this.#task.start("Converting, and comparing with the original…", work, (done) => [
      goodNews("Converted"),
      ...warningCards(done.warnings),
      downloadButton(done.file),
    ]);
  }
}

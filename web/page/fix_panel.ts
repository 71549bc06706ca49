import { type Child, countOf, html, prose } from "../viewer/dom.js";
import { button, byId, downloadButton } from "./elements.js";
import { FileField } from "./file_field.js";
import type { OpenModel, Repair } from "./model.js";
import { type Subject, goodNews, warningCards } from "./panel.js";
import { Task } from "./task.js";
import { withWarnings } from "./warnings.js";

function changeItem({ description, changes_numbers }: Repair["changes"][number]): HTMLElement {
  const note = changes_numbers && html("em", {}, "This changes the outputs.");
  return html("li", {}, ...prose(description), note);
}

function comparison(difference: number | null | undefined): Child {
  if (typeof difference !== "number") return false;
  const amount = `differ by ${Number(difference.toPrecision(2))} of their largest value`;
  const text = `On sample input, the outputs ${difference === 0 ? "are the same" : amount}.`;
  return html("p", { class: "aside" }, text);
}

export class FixPanel {
  readonly #task = new Task(byId("fixing", "div"), (finding) => this.subject.buttonsFor(finding));
  readonly #button = byId("fix-button", "button");
  readonly #mayChangeLayers = byId("changes-layers", "input");
  readonly #calibration = new FileField(byId("calibration", "div"), "Calibration", "For batch norm");

  /** `show` puts a repaired model in the original's place, or with undefined, takes it away. */
  constructor(
    private readonly subject: Subject,
    private readonly show: (repaired: OpenModel | undefined) => void,
  ) {
    this.#button.onclick = () => {
      if (!this.#task.isBusy) this.#start();
    };
  }

  reset(calibration: File[] = [], mayChangeLayers = false): void {
    this.#calibration.files = calibration;
    this.#mayChangeLayers.checked = mayChangeLayers;
    this.#task.clear();
  }

  /** Presses Fix, after ticking "May change layers" if that is asked for. */
  press(changesLayers: boolean): void {
    if (changesLayers) this.#mayChangeLayers.checked = true;
    this.#button.focus();
    this.#button.click();
  }

  // Always from the original, so that the list has every change that the download has.
  #start(): void {
    this.show(undefined);
    const { model, criteria } = this.subject;
    const work = withWarnings(() =>
      model.fix(criteria, this.#mayChangeLayers.checked, this.#calibration.files),
    );
    void this.#task.start("Repairing, and comparing with the original…", work, (repair) => {
      const { changes, difference, repaired, warnings } = repair;
      if (!repaired) return [goodNews("There is nothing to repair")];
      this.show(repaired.model);
      return [
        goodNews(`Repaired, with ${countOf(changes.length, "change")}`),
        html("ul", { class: "changes" }, ...changes.map(changeItem)),
        comparison(difference),
        ...warningCards(warnings),
        downloadButton(repaired.file),
        button("link", "Back to the original", this.#undo.bind(this)),
      ];
    });
  }

  #undo(): void {
    this.#button.focus();
    this.#task.clear();
    this.show(undefined);
  }
}

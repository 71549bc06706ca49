// The form that says what a model is held to: its inputs' shapes, a target and labels.

import type { InputShape, ReportedTensor } from "../../js/src/report.js";
import { fill, html, printable } from "../viewer/dom.js";
import { byId } from "./elements.js";
import { FileField } from "./file_field.js";
import type { Criteria } from "./model.js";
import { type Shapes, type Size, parseShape } from "./shapes.js";

// A pause in typing, so that 224 is not checked as 2 and as 22.
const PAUSE_MS = 150;

export class Settings {
  readonly #target = byId("target", "select");
  readonly #labels: FileField;
  #inputs: ReportedTensor[] = [];
  // The last that was valid, for each input that has been edited.
  #edited = new Map<string, Size[]>();
  #pause: number | undefined;

  constructor(private readonly onChange: () => void) {
    this.#labels = new FileField(byId("labels", "div"), "Labels", "Add to check training", onChange);
    this.#target.onchange = onChange;
  }

  get criteria(): Criteria {
    const shapes = this.#inputs.flatMap(({ name, shape }): Shapes => {
      const sizes = this.#edited.get(name);
      return sizes && sizes.join() !== shape?.join() ? [[name, sizes]] : [];
    });
    return { shapes, target: this.#target.value || undefined, labels: this.#labels.files };
  }

  reset({ shapes = [], target = "", labels = [] }: Partial<Criteria>): void {
    this.#edited = new Map(shapes);
    this.#target.value = target;
    this.#labels.files = labels;
  }

  /** Fills in the fields of these inputs, as if the user had typed the shapes. */
  enterShapes(shapes: InputShape[]): void {
    for (const { input, shape } of shapes) if (shape) this.#edited.set(input, shape);
    this.showInputs(this.#inputs);
    this.onChange();
  }

  /** Edits are kept. */
  showInputs(inputs: ReportedTensor[]): void {
    this.#inputs = inputs;
    fill(byId("shapes", "div"), ...inputs.map((input) => this.#fieldFor(input)));
  }

  #fieldFor({ name, shape }: ReportedTensor): HTMLElement {
    const complaint = html("small", { role: "alert" });
    const input = html("input", {
      "aria-label": printable(`Shape of ${name}`),
      placeholder: shape?.join(", ") ?? "any shape",
      value: (this.#edited.get(name) ?? shape ?? []).map((size) => size ?? "?").join(", "),
      autocomplete: "off",
      spellcheck: false,
    });
    input.oninput = () => {
      clearTimeout(this.#pause);
      try {
        if (input.value.trim()) this.#edited.set(name, parseShape(input.value));
        else this.#edited.delete(name);
        fill(complaint);
        this.#pause = setTimeout(this.onChange, PAUSE_MS);
      } catch (error) {
        fill(complaint, (error as SyntaxError).message);
      }
      input.ariaInvalid = String(complaint.hasChildNodes());
    };
    const title = html("span", { title: printable(name) }, name);
    return html("label", { class: "field" }, title, input, complaint);
  }
}

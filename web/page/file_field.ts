import { fill, html, printable } from "../viewer/dom.js";
import { chooseFiles } from "./choosing.js";
import { button } from "./elements.js";

/** A form's row that holds some files, or none. */
export class FileField {
  #files: File[] = [];
  readonly #chooser = button("", "", () => {
    this.choose();
  });
  readonly #remover = button("", "×", () => {
    this.#chooser.focus();
    this.#change([]);
  });

  constructor(
    element: HTMLElement,
    private readonly label: string,
    private readonly invitation: string,
    private readonly onChange?: () => void,
  ) {
    this.#remover.ariaLabel = `${label}: remove`;
    const buttons = html("div", { class: "files" }, this.#chooser, this.#remover);
    fill(element, html("span", {}, label), buttons).classList.add("field");
    this.files = [];
  }

  get files(): File[] {
    return this.#files;
  }

  set files(files: File[]) {
    this.#files = files;
    const text = files.map(({ name }) => name).join(", ") || this.invitation;
    fill(this.#chooser, text).classList.toggle("empty", files.length === 0);
    this.#chooser.ariaLabel = printable(`${this.label}: ${text}`);
    this.#remover.hidden = files.length === 0;
  }

  choose(): void {
    chooseFiles("files", this.#change.bind(this));
  }

  #change(files: File[]): void {
    this.files = files;
    this.onChange?.();
  }
}

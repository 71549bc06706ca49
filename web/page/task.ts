import { type Finding, TrueshapeError, plainFinding } from "../../js/src/report.js";
import { type Child, fill, html } from "../viewer/dom.js";
import { findingCard } from "../viewer/findings.js";

function findingsOf(error: unknown): Finding[] {
  if (error instanceof TrueshapeError) return error.findings.filter((one) => one.severity !== "note");
  const message = error instanceof Error ? error.message : String(error);
  return [plainFinding("", message)];
}

/** An element that shows that work is under way, and then what came of it or why it failed. */
export class Task {
  #current: object | undefined;

  /** `buttonsFor` makes the buttons that follow the suggestions of a failure. */
  constructor(
    private readonly element: HTMLElement,
    private readonly buttonsFor?: (finding: Finding) => HTMLElement[],
  ) {}

  get isBusy(): boolean {
    return this.#current !== undefined;
  }

  /** `finish` is not called if newer work has started meanwhile, or the task has been cleared. */
  async start<T>(doing: string, work: Promise<T>, finish: (result: T) => Child[]): Promise<void> {
    this.#show(work, [html("p", { class: "busy" }, doing)]);
    try {
      const result = await work;
      if (this.#current === work) this.#show(undefined, finish(result));
    } catch (error) {
      const cards = findingsOf(error).map((finding) =>
        findingCard(finding, undefined, this.buttonsFor?.(finding)),
      );
      if (this.#current === work) this.#show(undefined, cards);
    }
  }

  clear(): void {
    this.#show(undefined, []);
  }

  #show(work: object | undefined, children: Child[]): void {
    this.#current = work;
    fill(this.element, ...children).ariaBusy = String(this.isBusy);
    if (!work && children.length > 0) this.element.scrollIntoView({ block: "nearest" });
  }
}

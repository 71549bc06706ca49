// A report beside its graph, with the chosen finding's path lit. It serves both `check --html` and
// the page. For the first, cmake/Embed.cmake joins this folder's modules into one, so the names at
// their top levels must all differ.

import { fill, html } from "./dom.js";
import { findingCard, interfaceOf, verdictOf } from "./findings.js";
import { GraphView } from "./graph_view.js";

/** @typedef {import("../layout.js").Outline} Outline */
/** @typedef {import("../layout.js").Places} Places */

const hasPlace = (finding) => Boolean(finding.at || finding.cause);
const isSameFinding = (a, b) => a?.code === b?.code && a?.at === b?.at && a?.cause === b?.cause;

export class Viewer {
  #verdict = html("div", { role: "status" });
  #details = html("div", {});
  #graphView;
  #chosen;
  #buttonsFor;

  /**
   * @param {{report: HTMLElement, graph: HTMLElement}} elements Where the two halves go.
   * @param {{quick: (outline: Outline) => Places, better?: (outline: Outline) => Promise<Places>}} layouts
   * @param {(finding: import("../../js/src/report.js").Finding) => HTMLElement[]} [buttonsFor]
   */
  constructor(elements, layouts, buttonsFor) {
    this.#buttonsFor = buttonsFor;
    fill(elements.report, this.#verdict, this.#details);
    this.#graphView = new GraphView(elements.graph, layouts);
  }

  /**
   * @param {import("../../js/src/report.js").Report} report
   * @param {unknown[]} layers
   * @param {boolean} isNew False for the same model checked again, which keeps its view.
   */
  show(report, layers, isNew = true) {
    const placed = report.findings.filter(hasPlace);
    const choose = (finding, how = { seeks: true }) => {
      this.#chosen = finding;
      for (const [i, card] of cards.entries()) {
        const heading = card.querySelector("h3 button");
        heading?.setAttribute("aria-pressed", report.findings[i] === finding);
      }
      this.#graphView.show(layers, finding, how);
    };
    const cards = report.findings.map((finding) =>
      findingCard(
        finding,
        hasPlace(finding) ? () => choose(finding) : undefined,
        this.#buttonsFor?.(finding),
      ),
    );
    fill(this.#verdict, verdictOf(report));
    fill(this.#details, ...cards, interfaceOf(report));
    const kept = isNew ? undefined : placed.find((one) => isSameFinding(one, this.#chosen));
    choose(kept ?? placed[0], { isNew, seeks: !kept });
  }

  clear() {
    fill(this.#verdict);
    fill(this.#details);
    this.#graphView.show([], undefined, { isNew: true });
  }
}

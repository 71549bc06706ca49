// What the Fix, Run and Convert panels have in common.

import type { Finding } from "../../js/src/report.js";
import { html, prose } from "../viewer/dom.js";
import type { OpenModel, Criteria } from "./model.js";

/** The model that is shown, and what it is held to at this moment. */
export interface Subject {
  readonly model: OpenModel;
  readonly criteria: Criteria;
  /** The buttons that follow a finding's suggestions. */
  buttonsFor(finding: Finding): HTMLElement[];
}

export function goodNews(text: string): HTMLElement {
  return html("p", { class: "verdict", "data-severity": "ok" }, text);
}

export function warningCards(warnings: string[]): HTMLElement[] {
  const card = { class: "finding", "data-severity": "warning" };
  return warnings.map((text) => html("div", card, html("p", {}, ...prose(text))));
}

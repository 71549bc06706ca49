// A report in words: its verdict, its findings and the model's interface.

import { countOf, html, prose, shapeText } from "./dom.js";

/** @typedef {import("../../js/src/report.js").Finding} Finding */

export function verdictOf({ verdict, findings }) {
  const tally = ["error", "warning"]
    .map((kind) => [findings.filter(({ severity }) => severity === kind).length, kind])
    .filter(([count]) => count > 0)
    .map(([count, kind]) => countOf(count, kind))
    .join(", ");
  const [severity, text] = {
    ok: tally ? ["warning", `No errors, but ${tally}`] : ["ok", "No faults found"],
    error: ["error", `Will fail: ${tally}`],
    unverified: ["warning", "Not all of it could be checked"],
  }[verdict];
  return html("p", { class: "verdict", "data-verdict": verdict, "data-severity": severity }, text);
}

/**
 * With `choose`, it is a card that can be chosen.
 * @param {Finding} finding
 * @param {() => void} [choose]
 * @param {HTMLElement[]} [buttons] They follow its suggestions.
 */
export function findingCard({ code, severity, message, help, trace }, choose, buttons = []) {
  const heading = [html("b", {}, severity), html("code", {}, code)];
  const step = ({ name, op, shape }) =>
    html(
      "li",
      {},
      html("code", {}, name),
      html("span", {}, op),
      shape && html("code", {}, shapeText(shape)),
    );
  const card = html(
    "article",
    { class: "finding", "data-severity": severity },
    html("h3", {}, html(choose ? "button" : "span", {}, ...heading)),
    html("p", {}, ...prose(message)),
    trace.length > 0 && html("ol", { class: "trace" }, ...trace.map(step)),
    help && html("p", { class: "help" }, ...prose(help)),
    buttons.length > 0 && html("p", { class: "suggestions" }, ...buttons),
  );
  card.onclick = choose ?? null;
  return card;
}

export function interfaceOf({ format, inputs, outputs, requires }) {
  const tensor = ({ name, dtype, shape }) => [
    html("b", {}, name),
    html("span", {}, ` ${dtype} `),
    html("code", {}, shapeText(shape)),
  ];
  const facts = [
    ["format", format],
    ...inputs.map((input) => ["input", ...tensor(input)]),
    ...outputs.map((output) => ["output", ...tensor(output)]),
    ...requires.map((requirement) => ["needs", requirement]),
  ];
  const pair = ([term, ...parts]) => [html("dt", {}, term), html("dd", {}, ...parts)];
  return html("dl", { class: "interface" }, ...facts.flatMap(pair));
}

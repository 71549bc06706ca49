// An output at a glance: a classifier's best classes, or else the values or their range.

import type { AnyTensor } from "../../js/src/interop.js";
import type { Data } from "../../js/src/tensor.js";
import { countOf, html, shapeText } from "../viewer/dom.js";

const TOP_CLASSES = 5;
const VALUES_LISTED = 8;
const LETTERS_LISTED = 60;

function numberText(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
}

function rangeOf(values: ArrayLike<number> & Iterable<number>) {
  const range = { low: Infinity, high: -Infinity, sum: 0, notFinite: 0 };
  for (const value of values) {
    if (Number.isFinite(value)) {
      range.low = Math.min(range.low, value);
      range.high = Math.max(range.high, value);
      range.sum += value;
    } else {
      range.notFinite++;
    }
  }
  return range;
}

function ranking(scores: Float32Array, classes: string[]): HTMLElement {
  const { low, high, sum } = rangeOf(scores);
  const areChances = low >= 0 && Math.abs(sum - 1) < 0.01;
  const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, TOP_CLASSES);
  const rows = best.map((index) => {
    const score = scores[index];
    const bar = html("span", { class: "bar" });
    const share = areChances ? score : (score - low) / (high - low || 1);
    bar.style.setProperty("--share", `${100 * share}%`);
    const name = html("span", {}, classes.at(index) ?? `class ${index}`);
    const figure = areChances ? `${(100 * score).toFixed(1)}%` : numberText(score);
    return html("li", {}, name, bar, html("span", {}, figure));
  });
  return html("ol", { class: "ranking" }, ...rows);
}

function outputSummary(tensor: AnyTensor, classes: string[] | undefined): HTMLElement {
  const values = tensor.dataSync() as Data;
  if (Array.isArray(values)) {
    const quoted = (text: string) => `“${text.slice(0, LETTERS_LISTED)}”`;
    const some = values.slice(0, VALUES_LISTED).map(quoted);
    return html("p", {}, some.join(", "), values.length > some.length && ", …");
  }
  const { low, high, notFinite } = rangeOf(values);
  const isRow = tensor.shape.length > 1 && values.length > 1 && tensor.shape.at(-1) === values.length;
  if (classes && isRow && notFinite === 0 && values instanceof Float32Array) {
    return ranking(values, classes);
  }
  if (values.length <= VALUES_LISTED) return html("p", {}, Array.from(values, numberText).join(", "));
  const range = low <= high && `from ${numberText(low)} to ${numberText(high)}`;
  const faults = notFinite > 0 && countOf(notFinite, "NaN or infinite value");
  return html("p", {}, [range, faults].filter(Boolean).join("; "));
}

/** Only a model with one output is taken for a classifier: a detector's scores are not classes. */
export function describeOutputs(outputs: [string, AnyTensor][], classes: string[]) {
  return outputs.map(([name, tensor]) =>
    html(
      "div",
      { class: "output" },
      html("h3", {}, html("b", {}, name), ` ${shapeText(tensor.shape)}`),
      outputSummary(tensor, outputs.length === 1 ? classes : undefined),
    ),
  );
}

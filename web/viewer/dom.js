// Making elements. Names come from model files, so they only ever become text nodes.

/** @typedef {Node | string | false | undefined} Child */

// They would be invisible, or turn the text around them back to front.
const CONTROLS = /(?!\n)[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} text */
export function printable(text) {
  return text.replace(CONTROLS, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Replaces an element's children. Those that are empty or false are left out.
 * @template {Element} T
 * @param {T} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const kept = children.filter(Boolean);
  element.replaceChildren(...kept.map((one) => (typeof one === "string" ? printable(one) : one)));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...Child} children
 */
export function html(tag, attributes, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), ...children);
}

/**
 * @template {Element} T
 * @param {T} element
 */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * The engine's sentences have names between backticks.
 * @param {string} sentence
 * @returns {Child[]}
 */
export function prose(sentence) {
  return sentence.split(/`([^`]*)`/).map((part, i) => (i % 2 ? html("code", {}, part) : part));
}

/** @param {readonly (number | string)[] | null} shape */
export function shapeText(shape) {
  return shape ? `[${shape.join(", ")}]` : "[...]";
}

/** @type {(count: number, noun: string) => string} */
export function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// The page's own elements, and those that several panels make.

import { platform } from "../../js/src/platform.js";
import { html } from "../viewer/dom.js";

export function byId<Tag extends keyof HTMLElementTagNameMap>(id: string, tag: Tag) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`the page has no ${tag} #${id}`);
  return element as HTMLElementTagNameMap[Tag];
}

export function button(className: string, text: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(html("button", { class: className }, text), { onclick });
}

function sizeText(bytes: number): string {
  const parts = bytes < 1e6 ? [Math.ceil(bytes / 1e3), "kB"] : [(bytes / 1e6).toFixed(1), "MB"];
  return parts.join("\u00a0");
}

export function downloadButton(file: File): HTMLButtonElement {
  const made = button("primary download", "Download", () => platform.download?.(file));
  made.append(html("span", {}, `${file.name}, ${sizeText(file.size)}`));
  return made;
}

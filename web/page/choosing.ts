// The ways that files come: from a dialog, or dropped anywhere on the page.

import { html } from "../viewer/dom.js";

export function chooseFiles(kind: "files" | "folder", take: (files: File[]) => void): void {
  const input = html("input", { type: "file", multiple: "" });
  input.webkitdirectory = kind === "folder";
  input.onchange = () => {
    if (input.files?.length) take([...input.files]);
  };
  input.click();
}

async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const all: FileSystemEntry[] = [];
  // They come a hundred at a time.
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>(reader.readEntries.bind(reader));
    if (some.length === 0) return all;
    all.push(...some);
  }
}

/** Each is named by its path. Hidden files and folders, such as .git, are no part of a model. */
async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isDirectory) {
    const entries = await entriesOf(entry as FileSystemDirectoryEntry);
    const visible = entries.filter(({ name }) => !name.startsWith("."));
    return (await Promise.all(visible.map(filesIn))).flat();
  }
  const fileEntry = entry as FileSystemFileEntry;
  const file = await new Promise<File>(fileEntry.file.bind(fileEntry));
  return [new File([file], entry.fullPath.slice(1))];
}

async function droppedFiles({ items, files }: DataTransfer): Promise<File[]> {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter((one) => one !== null);
  // What is dragged from another page is not on a disk, and has no entry.
  return entries.length > 0 ? (await Promise.all(entries.map(filesIn))).flat() : [...files];
}

/** The `veil` shows while files hover over the page. */
export function acceptDrops(veil: HTMLElement, take: (files: Promise<File[]>) => void): void {
  let depth = 0;
  const follow = (type: "dragenter" | "dragover" | "dragleave" | "drop", next: () => number) => {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      depth = next();
      veil.hidden = depth <= 0;
      if (type === "drop") take(droppedFiles(event.dataTransfer));
    });
  };
  follow("dragenter", () => depth + 1);
  follow("dragover", () => depth);
  follow("dragleave", () => depth - 1);
  follow("drop", () => 0);
}

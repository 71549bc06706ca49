// Models as the web's `File`s. The engine reads and writes paths, so they go through a temporary
// folder.

import type { WriteRequest } from "./calls.js";
import { type Engine, warn } from "./engine.js";
import { leavesFolder } from "./names.js";
import { type Scratch, platform } from "./platform.js";
import { badFile } from "./report.js";

/** A `File`. Its name may have folders in it. */
export interface NamedBlob {
  readonly name: string;
  readonly webkitRelativePath?: string;
  arrayBuffer(): Promise<ArrayBuffer>;
}

const ENDINGS: Partial<Record<string, string>> = {
  keras_h5: ".h5",
  keras_v3: ".keras",
  frozen_graph: ".pb",
  meta_graph: ".meta",
};

export function isFile(source: object): source is NamedBlob {
  return "arrayBuffer" in source && "name" in source;
}

/** Returns what to load: the only file, or else the folder, in which the engine finds the model. */
export async function writeFiles(files: NamedBlob[], to: Scratch): Promise<string> {
  const names = files.map(({ name, webkitRelativePath: path }) => (path?.length ? path : name));
  if (files.length === 0) throw new RangeError("there are no files to load a model from");
  const seen = new Set<string>();
  for (const [i, name] of names.entries()) {
    if (leavesFolder(name)) throw badFile(name, `the file name \`${name}\` leads out of the folder`);
    if (seen.has(name)) throw badFile(name, `two of the files are called \`${name}\``);
    seen.add(name);
    await to.write(name, [new Uint8Array(await files[i].arrayBuffer())]);
  }
  return files.length === 1 ? names[0] : "";
}

/** Saves the model as one file, whose name has the format's ending. A folder is zipped. */
export function pack(
  engine: Engine,
  name: string,
  settings: Omit<WriteRequest, "path">,
): Promise<File> {
  const ending = ENDINGS[settings.format ?? ""] ?? "";
  const main = name.endsWith(ending) ? name : name + ending;
  return platform.withScratch(async (scratch) => {
    const { path: folder } = scratch;
    warn((await engine.async.save({ ...settings, path: `${folder}/${main}` })).report);
    const names = await scratch.list();
    const whole = names.length === 1 && names[0] === main ? main : `${name}.zip`;
    if (whole !== main) await engine.async.zip({ folder, names, path: `${folder}/${whole}` });
    return new File([await scratch.read(whole)], whole);
  });
}

// Calls whose data are files. The engine reads them itself, just as the command does.

import { replaceInStrings } from "../../js/src/engine.js";
import { platform } from "../../js/src/platform.js";
import { type Report, TrueshapeError } from "../../js/src/report.js";
import { portsOf } from "./ports.js";

type Role = "inputs" | "labels" | "calibration";
export type DataFiles = Partial<Record<Role, File[]>>;
export type DataPaths = Partial<Record<Role, [name: string, path: string][]>>;

/** Puts the files where `call` can read them. `declared` names the model's inputs and outputs. */
export function callWithFiles<Result>(
  data: DataFiles,
  declared: Report,
  call: (paths: DataPaths) => Promise<Result>,
): Promise<Result> {
  return platform.withScratch(async (scratch) => {
    const paths: DataPaths = {};
    for (const [role, files] of Object.entries(data) as [Role, File[]][]) {
      const ports = portsOf(
        files.map(({ name }) => name),
        (role === "labels" ? declared.outputs : declared.inputs).map(({ name }) => name),
      );
      for (const [i, file] of files.entries()) {
        await scratch.write(`${role}/${file.name}`, [new Uint8Array(await file.arrayBuffer())]);
        (paths[role] ??= []).push([ports[i], `${scratch.path}/${role}/${file.name}`]);
      }
    }
    // Findings are to call a file what the user does.
    const folders = new RegExp(`${scratch.path}/\\w+/`, "g");
    try {
      return replaceInStrings(await call(paths), folders, "");
    } catch (error) {
      if (!(error instanceof TrueshapeError)) throw error;
      throw new TrueshapeError(replaceInStrings(error.findings, folders, ""));
    }
  });
}

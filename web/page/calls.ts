// Calls whose data are files. The engine reads them itself, just as the command does.

import type { Answer, Engine } from "../../js/src/engine.js";
import { platform } from "../../js/src/platform.js";
import { type Report, TrueshapeError } from "../../js/src/report.js";
import { portsOf } from "./ports.js";

export type DataFiles = Partial<Record<"inputs" | "labels" | "calibration", File[]>>;

/** `declared` has the names of the model's inputs and outputs. */
export function callWithFiles(
  engine: Engine,
  verb: string,
  settings: object,
  data: DataFiles,
  declared: Report,
) {
  return platform.withScratch(async (scratch): Promise<Answer> => {
    const paths: Record<string, [name: string, path: string][]> = {};
    for (const [role, files] of Object.entries(data)) {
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
    const tidy = <T>(said: T) => JSON.parse(JSON.stringify(said).replace(folders, "")) as T;
    try {
      const answer = await engine.callAsync(verb, { ...settings, ...paths });
      return { ...answer, report: answer.report && tidy(answer.report) };
    } catch (error) {
      throw error instanceof TrueshapeError ? new TrueshapeError(tidy(error.findings)) : error;
    }
  });
}

// A model that the page has open, and what can be asked of it.

import type { Drawing, FixResult } from "../../js/src/calls.js";
import { Engine } from "../../js/src/engine.js";
import { pack } from "../../js/src/files.js";
import { open } from "../../js/src/load.js";
import type { Report } from "../../js/src/report.js";
import { callWithFiles } from "./calls.js";
import type { Shapes } from "./shapes.js";

/** What a model is held to. */
export interface Criteria {
  shapes: Shapes;
  target?: string;
  labels: File[];
}

export interface Repair extends Pick<FixResult, "changes" | "difference"> {
  /** Read back from `file`, so that the page shows what is downloaded. Absent if nothing changed. */
  repaired?: { model: OpenModel; file: File };
}

/** That of their folder, or else that of the file that is most likely the model. */
export function nameOf(files: File[]): string {
  const paths = files.map((file) => file.webkitRelativePath || file.name);
  return (paths.find((path) => /\.(json|meta|pb)$/.test(path)) ?? paths[0]).split("/")[0];
}

async function using<T>(engine: Engine, use: (engine: Engine) => Promise<T>): Promise<T> {
  try {
    return await use(engine);
  } finally {
    await engine.async.dispose();
  }
}

export class OpenModel {
  private constructor(
    readonly name: string,
    private readonly files: File[],
    private readonly engine: Engine,
    /** The report on it as it is, with the shapes that it declares. */
    readonly declared: Report,
  ) {}

  static async open(name: string, files: File[]): Promise<OpenModel> {
    const engine = await open(files, {});
    return new OpenModel(name, files, engine, await engine.async.check({ data: {} }));
  }

  draw({ shapes, target, labels }: Criteria): Promise<Drawing> {
    return callWithFiles({ labels }, this.declared, (paths) =>
      this.engine.async.draw({ data: { labels: paths.labels }, shapes, target }),
    );
  }

  fix(criteria: Criteria, mayChangeLayers: boolean, calibration: File[]): Promise<Repair> {
    const { shapes, target, labels } = criteria;
    return using(new Engine(this.engine), async (copy) => {
      const result = await callWithFiles({ labels, calibration }, this.declared, (paths) =>
        copy.async.fix({
          data: { labels: paths.labels },
          calibration: paths.calibration,
          shapes,
          target,
          changes_layers: mayChangeLayers,
        }),
      );
      const { changes, difference } = result;
      const { format } = result.kind;
      if (changes.length === 0) return { changes };
      const file = await pack(copy, `${this.#stem.replace(/-fixed$/, "")}-fixed`, { format });
      const model = await OpenModel.open(file.name, [file]);
      return { changes, difference, repaired: { model, file } };
    });
  }

  convert(format: string, shapes: Shapes): Promise<File> {
    // The ending of a zipped folder does not tell its format.
    const name = /^(keras|frozen)/.test(format) ? this.#stem : `${this.#stem}-${format}`;
    return this.withShapes(shapes, (engine) => pack(engine, name, { format }));
  }

  /** Lends an engine whose inputs have these shapes. */
  async withShapes<T>(shapes: Shapes, use: (engine: Engine) => Promise<T>): Promise<T> {
    if (shapes.length === 0) return using(new Engine(this.engine), use);
    return using(await open(this.files, { shapes: Object.fromEntries(shapes) }), use);
  }

  /** Frees its memory. */
  close(): void {
    void this.engine.async.dispose();
  }

  get #stem(): string {
    return this.name.replace(/(\.tar)?\.\w+$/, "") || "model";
  }
}

// Writing a model to wherever `save` is told.

import { type IOHandler, type SaveResult, readArtifacts, savedNow } from "./artifacts.js";
import type { WriteRequest } from "./calls.js";
import { type Engine, refuse, warn } from "./engine.js";
import { pack } from "./files.js";
import { platform } from "./platform.js";

export interface SaveArgs {
  /** By default the one that the path's ending names, or else TensorFlow.js's. */
  format?: string;
  /** Stores the weights of a TensorFlow.js model in fewer bits. */
  quantize?: "float16" | "uint8" | "uint16";
  /** Whether the optimizer's state is saved. By default it is only in the formats of Keras. */
  includeOptimizer?: boolean;
  trainableOnly?: false;
}

const DOWNLOADS = "downloads://";

// Under the names that TensorFlow.js gives them.
function downloadHandler(name: string, download: (file: File) => void): IOHandler {
  return {
    save({ weightSpecs, weightData = [], ...description }) {
      const weights = new File([weightData].flat(), `${name}.weights.bin`);
      const weightsManifest = [{ paths: [`./${weights.name}`], weights: weightSpecs }];
      download(new File([JSON.stringify({ ...description, weightsManifest })], `${name}.json`));
      download(weights);
      return savedNow();
    },
  };
}

export async function save(
  engine: Engine,
  destination: string | IOHandler,
  { format, quantize, includeOptimizer, trainableOnly }: SaveArgs,
): Promise<SaveResult> {
  refuse("trainableOnly", trainableOnly);
  const settings = {
    format,
    quantize,
    includes_optimizer: includeOptimizer,
    prefers_tfjs: true,
    overwrites: true,
  } satisfies Partial<WriteRequest>;
  const { download } = platform;
  if (download && typeof destination === "string" && destination.startsWith(DOWNLOADS)) {
    const name = destination.slice(DOWNLOADS.length) || "model";
    if (format === undefined && !/\.(h5|keras|pb|meta)$/.test(name)) {
      return save(engine, downloadHandler(name, download), { quantize, includeOptimizer });
    }
    download(await pack(engine, name, settings));
    return savedNow();
  }

  const place = typeof destination === "string" ? platform.locate(destination) : destination;
  const write = async (path: string) => {
    warn((await engine.async.save({ ...settings, path })).report);
  };
  if (place instanceof URL)
    throw new TypeError(`${place.href}: only an IOHandler can post a model`);
  if (typeof place === "string") return write(place).then(savedNow);
  refuse("that format for an IOHandler", format !== undefined && !format.startsWith("tfjs_"));
  if (!place.save) throw new TypeError("the IOHandler has no `save`");
  return place.save(
    await platform.withScratch(async (scratch) => {
      await write(`${scratch.path}/model`);
      return readArtifacts(scratch, "model");
    }),
  );
}

// Loading a model in any of the seven formats, under TensorFlow.js's three names for that.

import { type IOHandler, writeArtifacts } from "./artifacts.js";
import { Download, type DownloadOptions } from "./download.js";
import { Engine, refuse } from "./engine.js";
import { Model } from "./model.js";
import { type Scratch, platform } from "./platform.js";

/** A path, a `file://` or HTTP URL, or an IOHandler. */
export type Source = string | URL | IOHandler;
type Sizes = (number | string | null)[];

export interface LoadOptions extends DownloadOptions {
  fromTFHub?: boolean;
  /** Only `true` is supported: a weight that is missing is always an error. */
  strict?: boolean;
  /** Replaces the declared shape of the only input, or of those named. A size may be a name. */
  shapes?: Sizes | Record<string, Sizes>;
  /** Signature keys, layers or tensors to take as the outputs. */
  outputs?: string[];
  signature?: string;
  tags?: string[];
  /** By default, the cores that the process may use. */
  threads?: number;
  /** For shuffling and dropout. */
  seed?: number;
}

function webAddress(location: string, options: LoadOptions, isSavedModel: boolean): URL {
  const url = new URL(location);
  const isFolder = options.fromTFHub === true || (isSavedModel && /\/[^./]+$/.test(url.pathname));
  if (isFolder) url.pathname = url.pathname.replace(/\/?$/, "/");
  if (options.fromTFHub) url.searchParams.set("tfjs-format", "file");
  return url;
}

async function load(source: Source, options: LoadOptions, isSavedModel = false): Promise<Model> {
  refuse("strict: false", options.strict === false);
  const { shapes = {}, outputs, signature, tags, threads, seed = 0 } = options;
  const named = Array.isArray(shapes) ? [["", shapes]] : Object.entries(shapes);
  const settings = { shapes: named, outputs, signature, tags, threads, seed };
  const engine = new Engine();
  const read = (path: string) => engine.callAsync("load", { ...settings, path });
  const readFrom = (scratch: Scratch, origin: string) => {
    engine.alias = [`${scratch.path}/`, origin];
    return (name: string) => read(`${scratch.path}/${name}`);
  };

  const location = source instanceof URL ? source.href : source;
  if (typeof location !== "string") {
    if (!location.load) throw new TypeError("the IOHandler has no `load`");
    const artifacts = await location.load();
    await platform.withScratch(async (scratch) =>
      readFrom(scratch, "the IOHandler's ")(await writeArtifacts(artifacts, scratch)),
    );
  } else if (/^https?:\/\//i.test(location)) {
    await platform.withScratch((scratch) => {
      const download = new Download(webAddress(location, options, isSavedModel), scratch, options);
      return download.into(readFrom(scratch, download.base));
    });
  } else {
    await read(platform.pathOf(location));
  }
  const { report } = await engine.callAsync("check");
  options.onProgress?.(1);
  return new Model(engine, report, seed, isSavedModel);
}

export function loadLayersModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  return load(source, options);
}

export function loadGraphModel(source: Source, options: LoadOptions = {}): Promise<Model> {
  return load(source, options);
}

/** Its `predict` answers tensors that are given by name with tensors by name. */
export function loadSavedModel(
  source: Source,
  tags?: string[],
  signature?: string,
  options: LoadOptions = {},
): Promise<Model> {
  return load(source, { tags, signature, ...options }, true);
}

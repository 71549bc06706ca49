// The entry point for browsers and their workers.

import type { NamedBlob } from "../files.js";
import { usePlatform } from "../platform.js";
import { listModels, removeModel } from "./indexeddb.js";
import { fromPixels } from "./pixels.js";
import { browserPlatform } from "./platform.js";

// js/build.mjs fills it in.
declare const PACKAGE_VERSION: string;

usePlatform(browserPlatform);

export * from "../index.js";
export const browser = { fromPixels };
export const io = {
  /** The loaders take files as they are. This is for programs written for TensorFlow.js. */
  browserFiles: (files: Iterable<NamedBlob>): NamedBlob[] => [...files],
  listModels,
  removeModel,
};
export const version = { trueshape: PACKAGE_VERSION };

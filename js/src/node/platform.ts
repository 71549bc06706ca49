import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

import type { Platform } from "../platform.js";
import { addon } from "./addon.js";

export const nodePlatform: Platform = {
  createHandle: (original) => new addon.Handle(original),

  pathOf(location) {
    if (location.startsWith("file:///") && location.includes("%")) return fileURLToPath(location);
    // As in TensorFlow.js, file://./model and file://model are relative paths.
    if (location.startsWith("file://")) return location.slice("file://".length);
    if (!/^[a-z]+:\/\//i.test(location)) return location;
    throw new TypeError(`${location}: only a path or a file:// URL will do here`);
  },

  // The engine maps a model's files as it loads it, so they may be removed at once.
  async withScratch(use) {
    const path = await mkdtemp(join(tmpdir(), "trueshape-"));
    try {
      return await use({
        path,
        read: (name) => readFile(join(path, name)),
        async write(name, parts) {
          await mkdir(dirname(join(path, name)), { recursive: true });
          await writeFile(join(path, name), parts);
        },
      });
    } finally {
      await rm(path, { recursive: true, force: true });
    }
  },

  warn(message) {
    process.emitWarning(message, "TrueshapeWarning");
  },
};

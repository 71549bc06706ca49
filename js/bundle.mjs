// Bundling code that has the browser's engine in it, from what tools/build-wasm has linked.
import { copyFileSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const { version } = createRequire(import.meta.url)("../package.json");
const fromRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const linked = (name) => fromRoot(`build-wasm/${name}`);

const glue = {
  name: "glue",
  setup({ onResolve }) {
    onResolve({ filter: /\/glue\.js$/ }, () => ({ path: linked("browser.js") }));
  },
};

/** `entry` is relative to the project's root, and the settings are esbuild's. */
export function bundle(entry, outfile, { define, ...settings } = {}) {
  return build({
    entryPoints: [fromRoot(entry)],
    outfile,
    define: { PACKAGE_VERSION: JSON.stringify(version), ...define },
    plugins: [glue],
    bundle: true,
    minify: true,
    target: "es2022",
    ...settings,
  });
}

/** Writes the files that a bundle looks for beside itself. */
export async function placeEngine(folder) {
  const script = (name) =>
    readFileSync(linked(`${name}.js`), "utf8").replaceAll(`${name}.wasm`, "");
  if (script("browser") !== script("browser-relaxed")) {
    throw new Error("the two engines for browsers no longer share one script");
  }
  await bundle("js/src/browser/worker.ts", join(folder, "worker.js"));
  copyFileSync(linked("browser.wasm"), join(folder, "engine.wasm"));
  copyFileSync(linked("browser-relaxed.wasm"), join(folder, "engine-relaxed.wasm"));
  copyFileSync(linked("licenses.txt"), join(folder, "licenses.txt"));
}

// Builds the page into build-web/, from the engine that tools/build-wasm has linked.
import { appendFileSync, cpSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

import { bundle, placeEngine } from "../js/bundle.mjs";

// d3-dag, and what it has bundled into itself.
const LIBRARIES = ["d3-dag", "d3-array", "javascript-lp-solver", "quadprog", "stringify-object"];

const fromRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const built = (name) => fromRoot(`build-web/${name}`);

function licenceOf(library) {
  const folder = fromRoot(`node_modules/${library}`);
  const name = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `\n\n${library}\n\n${readFileSync(join(folder, name), "utf8")}`;
}

rmSync(built(""), { recursive: true, force: true });
await Promise.all([
  placeEngine(built("")),
  bundle("web/page/main.ts", built("page.js"), { format: "esm" }),
  bundle("web/page/layout_worker.ts", built("layout-worker.js")),
  bundle("web/page/page.css", built("page.css")),
]);
appendFileSync(built("licenses.txt"), LIBRARIES.map(licenceOf).join(""));
for (const name of ["index.html", "icon.svg"]) cpSync(fromRoot(`web/page/${name}`), built(name));
cpSync(fromRoot("examples/failures"), built("examples"), {
  recursive: true,
  filter: (path) => !/\.(py|md)$|^__pycache__$/.test(basename(path)),
});
cpSync(fromRoot("examples/triangle.png"), built("examples/triangle.png"));

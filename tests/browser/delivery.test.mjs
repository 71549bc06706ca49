// The ways that the package reaches a page.
import assert from "node:assert/strict";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";

import * as vite from "vite";

import { ISOLATION, serve } from "../../web/serve.mjs";
import { launchChromium } from "./chromium.mjs";
import { fromRoot } from "./site.mjs";

const project = mkdtempSync(join(tmpdir(), "trueshape-"));
const settings = { root: project, logLevel: "error" };
let browser;

before(async () => {
  browser = await launchChromium();
  cpSync(fromRoot("examples/browser"), project, { recursive: true });
  for (const name of ["shapes.keras", "triangle.png"]) {
    cpSync(fromRoot(`examples/${name}`), join(project, "public", name));
  }
  for (const part of ["package.json", "js/dist"]) {
    cpSync(fromRoot(part), join(project, "node_modules/trueshape", part), { recursive: true });
  }
});
after(async () => {
  await browser.close();
  rmSync(project, { recursive: true });
});

/** Returns the URLs that the page asked for. */
async function assertClassifies(url, prepare) {
  const page = await browser.newPage();
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await prepare?.(page);
  await page.goto(url);
  const failure = new Promise((_, reject) => page.on("pageerror", reject));
  const output = await Promise.race([page.locator("output:not(:empty)").textContent(), failure]);
  await page.close();
  assert.equal(output, "class 2");
  return requests;
}

for (const [kind, headers] of Object.entries({ isolated: ISOLATION, plain: {} })) {
  test(`through Vite's server, ${kind}`, async (context) => {
    const server = await vite.createServer({ ...settings, server: { headers, port: 0 } });
    context.after(() => server.close());
    await assertClassifies((await server.listen()).resolvedUrls.local[0]);
  });

  test(`built by Vite, ${kind}`, async (context) => {
    await vite.build(settings);
    const server = await serve({ "/": join(project, "dist") }, { headers });
    context.after(server.close);
    await assertClassifies(server.url);
  });

  test(`from a script tag on another origin, ${kind}`, async (context) => {
    const open = {
      "access-control-allow-origin": "*",
      "cross-origin-resource-policy": "cross-origin",
    };
    const cdn = await serve({ "/": fromRoot("js/dist/browser") }, { headers: open });
    const server = await serve({ "/": join(project, "public") }, { headers });
    context.after(() => [cdn.close(), server.close()]);
    const html = readFileSync(fromRoot("examples/browser/index.html"), "utf8").replace(
      'import * as tf from "trueshape";',
      "const tf = trueshape;",
    );
    const body = html.replace("<script", `<script src="${cdn.url}/trueshape.js"></script><script`);
    writeFileSync(join(project, "public", "tag.html"), body);
    await assertClassifies(`${server.url}/tag.html`);
  });
}

test("a browser without relaxed SIMD gets the other engine", async (context) => {
  await vite.build(settings);
  const server = await serve({ "/": join(project, "dist") });
  context.after(server.close);
  const engineFor = async (prepare) =>
    (await assertClassifies(server.url, prepare)).filter((url) => url.endsWith(".wasm")).join();
  assert.match(await engineFor(), /^[^,]*engine-relaxed[^,]*$/);
  const lacking = (page) => page.addInitScript(() => (WebAssembly.validate = () => false));
  assert.match(await engineFor(lacking), /^[^,]*engine-(?!relaxed)[^,]*$/);
});

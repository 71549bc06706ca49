// Runs every code block of docs/browser.md as a module, on a page that is served from examples/.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { launchChromium } from "./chromium.mjs";
import { fromRoot, openSite } from "./site.mjs";

const blocks = [...readFileSync(fromRoot("docs/browser.md"), "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)];
const folders = { "/examples/": fromRoot("examples") };

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

// Resolves to the lines that it logs.
async function runModule(source) {
  const lines = [];
  console.log = (...values) => lines.push(values.join(" "));
  history.replaceState(null, "", "/examples/");
  document.body.innerHTML = '<img src="triangle.png" width="32" height="32">';
  await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  return lines;
}

test("the page has examples", () => assert.notEqual(blocks.length, 0));

for (const [number, [, language, text]] of blocks.entries()) {
  test(`example ${number + 1}`, async (context) => {
    assert.equal(language, "js", `there is no way to run this:\n${text}`);
    const site = await openSite(browser, { folders });
    context.after(site.close);
    const source = text.replace('"trueshape"', `"${site.url}/package/trueshape.mjs"`);
    const shown = [...text.matchAll(/\/\/ prints: (.*)/g)].map((found) => found[1]);
    assert.deepEqual(await site.page.evaluate(runModule, source), shown);
    assert.deepEqual(site.warnings, []);
  });
}

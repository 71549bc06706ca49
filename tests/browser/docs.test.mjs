// Runs the code of docs/browser.md, and the JavaScript of the five failures' guides, in a page.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { after, before, test } from "node:test";

import { launchChromium } from "./chromium.mjs";
import { fromRoot, openSite } from "./site.mjs";

const blocksOf = (page) =>
  [...readFileSync(fromRoot(page), "utf8").matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(
    ([, language, text]) => ({ language, text }),
  );

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

// Resolves to the lines that it logs.
async function runModule([source, folder]) {
  const lines = [];
  console.log = (...values) => lines.push(values.join(" "));
  history.replaceState(null, "", folder);
  document.body.innerHTML = '<img src="/examples/triangle.png" width="32" height="32">';
  await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  return lines;
}

async function assertRun(context, blocks, folder) {
  assert.notEqual(blocks.length, 0);
  const site = await openSite(browser, { folders: { "/examples/": fromRoot("examples") } });
  context.after(site.close);
  for (const { language, text } of blocks) {
    assert.equal(language, "js", `there is no way to run this:\n${text}`);
    const source = text
      .replace('"trueshape"', `"${site.url}/package/trueshape.mjs"`)
      .replace(/save\(.*\); \/\/ in a browser, (".*")/, "save($1);");
    const shown = [...text.matchAll(/\/\/ prints: (.*)/g)].map((found) => found[1]);
    assert.deepEqual(await site.page.evaluate(runModule, [source, folder]), shown);
  }
  assert.deepEqual(site.warnings, []);
}

test("docs/browser.md", (context) => assertRun(context, blocksOf("docs/browser.md"), "/examples/"));

const entries = readdirSync(fromRoot("examples/failures"), { withFileTypes: true });
const failures = entries.filter((entry) => entry.isDirectory() && entry.name !== "__pycache__");
for (const { name } of failures) {
  const page = `docs/guides/${name}.md`;
  const scripts = blocksOf(page).filter(({ language }) => language === "js");
  test(page, (context) => assertRun(context, scripts, `/examples/failures/${name}/`));
}

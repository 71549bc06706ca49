// An empty page that has the package as `tf`, from what `make wasm` has built.
import { fileURLToPath } from "node:url";

import { ISOLATION, serve } from "../../web/serve.mjs";

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** `folders` are served too, by the start of their paths. */
export async function openSite(browser, { isolated = true, folders = {} } = {}) {
  const own = { "/": fromRoot("tests/browser/pages"), "/package/": fromRoot("js/dist/browser") };
  const server = await serve({ ...own, ...folders }, { headers: isolated ? ISOLATION : {} });
  const page = await browser.newPage();
  const warnings = [];
  page.on("console", (message) => {
    if (["warning", "error"].includes(message.type())) warnings.push(message.text());
  });
  page.on("pageerror", (error) => warnings.push(error.message));
  await page.goto(`${server.url}/module.html`);
  const close = () => page.close().then(server.close);
  return { page, warnings, url: server.url, close };
}

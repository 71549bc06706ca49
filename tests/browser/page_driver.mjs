// The page that web/build.mjs has built, used as a person would use it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { ISOLATION, serve } from "../../web/serve.mjs";
import { fromRoot } from "./site.mjs";

export const example = (path) => fromRoot(`examples/failures/${path}`);

export class PageDriver {
  /** What the page has thrown, or logged as an error. */
  errors = [];
  requests = [];

  /** It is served from a subfolder, as a static host may. Other settings are Playwright's. */
  static async open(browser, { isolated = true, ...settings } = {}) {
    const headers = isolated ? ISOLATION : {};
    const server = await serve({ "/trueshape/": fromRoot("build-web") }, { headers });
    const context = await browser.newContext({
      viewport: { width: 1360, height: 800 },
      ...settings,
    });
    const driver = new PageDriver(server, await context.newPage());
    await driver.page.goto(driver.url);
    return driver;
  }

  constructor(server, page) {
    Object.assign(this, { server, page, url: `${server.url}/trueshape/` });
    page.context().on("request", (request) => this.requests.push(request));
    // Dialogs are caught only some time after the first listener is added.
    page.on("filechooser", () => {});
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
  }

  async close() {
    await this.page.context().close();
    this.server.close();
  }

  /** Waits until nothing is busy, and the graph has been drawn. */
  async settled() {
    await this.page.waitForFunction(() => !document.querySelector('[aria-busy="true"]'));
    await this.page.locator(".node").first().waitFor();
  }

  async home() {
    const link = this.page.getByRole("link", { name: "Open another" });
    if (await link.isVisible()) await link.click();
    await this.page.locator("#welcome").waitFor();
  }

  async pickExample(id) {
    await this.home();
    await this.page.locator(`a[href="#${id}"]`).click();
    await this.settled();
  }

  /** A real drag of files or folders from the disk. */
  async drag(paths, steps = ["dragEnter", "dragOver", "drop"]) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: paths, dragOperationsMask: 1 };
    for (const type of steps) {
      await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
    }
  }

  async dropModel(...paths) {
    await this.home();
    await this.drag(paths);
    await this.settled();
  }

  /** Answers the dialog that `act` opens. */
  async choose(paths, act) {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), act()]);
    await chooser.setFiles(paths);
  }

  /** Presses Fix, Run or Convert, and returns what its panel then says. */
  async press(name) {
    await this.page.getByRole("button", { name, exact: true }).click();
    return this.outcome(name);
  }

  async outcome(name) {
    const outcome = this.page.getByRole("region", { name }).locator(".outcome");
    await outcome.locator("> :not(.busy)").first().waitFor();
    await this.settled();
    return outcome.innerText();
  }

  /** Saves what a panel offers into `folder`, and returns its path. */
  async download(name, folder) {
    const button = this.page
      .getByRole("region", { name })
      .getByRole("button", { name: "Download" });
    const [download] = await Promise.all([this.page.waitForEvent("download"), button.click()]);
    const path = join(folder, download.suggestedFilename());
    await download.saveAs(path);
    return path;
  }

  /** Waits for the report to say this. */
  async reported(text) {
    await this.page.locator("#report").getByText(text).first().waitFor();
  }

  /** The names of the nodes that are drawn and match a selector, in alphabetical order. */
  async nodes(selector = "") {
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    return (await this.page.locator(`.node${selector} .name`).allTextContents()).sort();
  }
}

/** Writes a TensorFlow.js model without weights. A layer is [name, class, ...names that it reads]. */
export function writeLayers(folder, layers) {
  const described = layers.map(([name, className, ...reads]) => ({
    name,
    class_name: className,
    config: reads.length > 0 ? { name } : { name, batch_input_shape: [null, 8], dtype: "float32" },
    inbound_nodes: reads.length > 0 ? [reads.map((source) => [source, 0, 0, {}])] : [],
  }));
  const [input_layers, output_layers] = [0, -1].map((end) => [[layers.at(end)[0], 0, 0]]);
  const config = { name: "model", layers: described, input_layers, output_layers };
  const modelTopology = { model_config: { class_name: "Functional", config } };
  mkdirSync(folder, { recursive: true });
  const model = { format: "layers-model", modelTopology, weightsManifest: [] };
  writeFileSync(join(folder, "model.json"), JSON.stringify(model));
  return folder;
}

/** Every eighth layer also reads the one that is eight before it. */
export function residualLayers(count) {
  return Array.from({ length: count }, (_, i) => {
    if (i === 0) return ["n0", "InputLayer"];
    return i % 8 ? [`n${i}`, "ReLU", `n${i - 1}`] : [`n${i}`, "Add", `n${i - 1}`, `n${i - 8}`];
  });
}

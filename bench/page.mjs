// How quickly the page shows and moves a graph of 5,000 nodes. Build the page first.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { launchChromium } from "../tests/browser/chromium.mjs";
import { PageDriver, residualLayers, writeLayers } from "../tests/browser/page_driver.mjs";

const NODES = 5000;
const BRANCHES = 50;

function wideLayers() {
  const layers = [["n0", "InputLayer"]];
  for (let i = 1; i < NODES - 1; i++)
    layers.push([`n${i}`, "ReLU", `n${Math.max(i - BRANCHES, 0)}`]);
  return [...layers, ["sum", "Add", ...layers.slice(-BRANCHES).map(([name]) => name)]];
}

// In the page: notes how long the layout's worker takes to answer.
function watchLayouts() {
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (message, ...rest) {
    const start = performance.now();
    const note = () => (self.layoutMs = performance.now() - start);
    if (message.rows?.length > 1000) this.addEventListener("message", note, { once: true });
    postMessage.call(this, message, ...rest);
  };
}

// In the page: turns the wheel in each frame, one way and then back, and times the frames.
async function turnWheel({ deltaY, ctrlKey, frames }) {
  const stage = document.querySelector(".stage");
  const { x, y, width, height } = stage.getBoundingClientRect();
  const where = { clientX: x + width / 2, clientY: y + height / 2, ctrlKey, cancelable: true };
  const times = [];
  for (let i = 0, last = await new Promise(requestAnimationFrame); i < 2 * frames; i++) {
    stage.dispatchEvent(
      new WheelEvent("wheel", { ...where, deltaY: i < frames ? deltaY : -deltaY }),
    );
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  times.sort((a, b) => a - b);
  return [0.5, 0.95].map((share) => times[Math.floor(share * times.length)].toFixed(0)).join(" / ");
}

const folder = mkdtempSync(join(tmpdir(), "trueshape-page-"));
const browser = await launchChromium();
const results = {};
for (const [name, layers] of Object.entries({
  residual: residualLayers(NODES),
  wide: wideLayers(),
})) {
  const driver = await PageDriver.open(browser);
  const { page } = driver;
  await driver.pickExample("stale-batch"); // so that the engine has started
  await page.evaluate(watchLayouts);
  const model = writeLayers(join(folder, name), layers);
  const start = performance.now();
  await driver.dropModel(model);
  const firstPicture = Math.round(performance.now() - start);
  const layout = await (await page.waitForFunction(() => self.layoutMs)).jsonValue();
  results[name] = {
    "drop to picture, ms": firstPicture,
    "d3-dag, ms": Math.round(layout),
    "pan, median / p95": await page.evaluate(turnWheel, { deltaY: 60, frames: 60 }),
    "zoom, median / p95": await page.evaluate(turnWheel, { deltaY: 10, ctrlKey: true, frames: 60 }),
  };
  await driver.close();
}
await browser.close();
rmSync(folder, { recursive: true });
console.table(results);

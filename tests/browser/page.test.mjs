// The page, from drop to download. What it gives is judged by the native command.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";

import { serve } from "../../web/serve.mjs";
import { launchChromium } from "./chromium.mjs";
import { PageDriver, example, residualLayers, writeLayers } from "./page_driver.mjs";
import { fromRoot } from "./site.mjs";

const TRIANGLE = fromRoot("examples/triangle.png");
const HOSTILE = "<img src=x onerror=alert(1)><b>\u202e";

const folder = mkdtempSync(join(tmpdir(), "trueshape-page-"));
let browser, driver, page;

function trueshape(...words) {
  const binary = process.env.TRUESHAPE_BIN ?? fromRoot("build/trueshape");
  const { stdout, error } = spawnSync(binary, [...words, "--json"]);
  assert.ifError(error);
  return JSON.parse(stdout);
}

function faultsOf(...words) {
  const { findings } = trueshape("check", ...words);
  return findings.filter(({ severity }) => severity !== "note").map(({ code }) => code);
}

/** The tests of a suite share one page, which must not throw. */
function onOnePage(settings) {
  before(async () => ({ page } = driver = await PageDriver.open(browser, settings)));
  afterEach(() => assert.deepEqual(driver.errors.splice(0), []));
  after(() => driver.close());
}

const caption = () => page.locator(".caption").innerText();

async function type(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function tabTo(locator) {
  for (let presses = 0; presses < 40; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await type("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

before(async () => (browser = await launchChromium()));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

describe("the five examples", () => {
  onOnePage();
  const webgl = ["--target", "tfjs-webgl"];
  const cases = [
    ["channels-first", "target-config", "conv1_bn", webgl],
    ["training-mode", "training-mode", "backbone/BatchNorm", webgl],
    ["half-float", "target-precision", "box_count", ["--target", "tfjs-webgl-f16"]],
    ["stale-batch", "stale-shape", "hidden/MatMul", []],
    ["wrong-labels", "label-shape", "loss", ["--label", example("wrong-labels/y.npy")]],
  ];
  for (const [id, code, place, flags] of cases) {
    test(`${id} shows its fault, and the download has none`, async () => {
      await driver.pickExample(id);
      await driver.reported(code);
      assert.deepEqual(await driver.nodes(".fails"), [place]);
      assert.match(await driver.press("Fix"), /^Repaired/);
      await driver.reported("No faults found");
      assert.deepEqual(faultsOf(await driver.download("Fix", folder), ...flags), []);
    });
  }

  test("a repair that is refused says why, and one that is made can be undone", async () => {
    await driver.pickExample("wrong-labels");
    assert.deepEqual(await driver.nodes(".lit"), ["hidden", "loss", "pool", "shape", "y.npy"]);
    assert.deepEqual(await driver.nodes(".cause"), ["hidden"]);
    await page.getByLabel("May change layers").uncheck();
    assert.match(await driver.press("Fix"), /but y\.npy is \[6\].*“May change layers”/s);
    await page.getByLabel("May change layers").check();
    assert.match(await driver.press("Fix"), /Flatten.*This changes the outputs/s);
    await page.getByRole("button", { name: "Back to the original" }).click();
    await driver.reported("label-shape");
  });

  test("a suggestion's button makes the repair", async () => {
    await driver.pickExample("wrong-labels");
    await page.getByLabel("May change layers").uncheck();
    await page.locator("#report").getByRole("button", { name: "Apply to a copy" }).click();
    assert.match(await driver.outcome("Fix"), /^Repaired.*Flatten/s);
    await driver.reported("No faults found");
  });

  test("a run on WebGPU gives the CPU's classes", async () => {
    await driver.pickExample("channels-first");
    const [cpu, cpuClasses] = (await driver.press("Run")).split("shape [1, 5]");
    await page.getByLabel("Device").selectOption("WebGPU");
    const [gpu, gpuClasses] = (await driver.outcome("Run")).split("shape [1, 5]");
    assert.match(cpu, /ms on the CPU/);
    assert.match(gpu, /ms on WebGPU/);
    assert.match(cpuClasses, /^\s*triangle/);
    assert.equal(gpuClasses, cpuClasses);
  });
});

describe("on a host without isolation headers", () => {
  onOnePage({ isolated: false });

  test("a dropped folder is checked again as its settings change, and converted", async () => {
    await driver.dropModel(example("half-float/model"));
    await driver.reported("No faults found");
    await page.getByLabel("Shape of image").fill("1, 768, 1024, 3");
    await driver.reported("[1, 110592, 4]");
    await page.getByLabel("Target").selectOption("tfjs-webgl-f16");
    await driver.reported("target-precision");
    await page.locator(".node.cause", { hasText: "[1, 768, 1024, 3]" }).waitFor();
    await page.getByLabel("Shape of image").fill("1, 6.5");
    assert.match(await page.getByRole("alert").innerText(), /“6\.5” is no size/);
    await page.getByLabel("Shape of image").fill("(1, 64, 64, 3)");
    await driver.reported("No faults found");

    await page.getByLabel("Format").selectOption("SavedModel");
    assert.match(await driver.press("Convert"), /^Converted/);
    const { format, outputs } = trueshape("check", await driver.download("Convert", folder));
    assert.deepEqual([format, outputs[0].shape], ["saved_model", [1, 576, 4]]);
  });

  test("a dropped image gets the command's scores, at each scale", async () => {
    const model = fromRoot("examples/shapes.keras");
    await driver.dropModel(model);
    await driver.drag([TRIANGLE]);
    await driver.outcome("Run");
    for (const scale of ["0:1", "0:255"]) {
      await page.getByLabel("Pixels").selectOption(scale);
      const [[best]] = trueshape("run", model, "--input", TRIANGLE, "--scale", scale).outputs[0]
        .top;
      const expected = `class ${best.class}\n${(100 * best.score).toFixed(1)}%`;
      assert.ok((await driver.outcome("Run")).includes(expected), expected);
    }
  });

  test("bad files are named, with the cause", async () => {
    const complaint = (text) => page.locator("#opening").getByText(text).waitFor();
    await driver.home();
    await driver.drag([example("half-float/model/model.json")]);
    await complaint("group1-shard1of1.bin is missing");
    await driver.drag([TRIANGLE]);
    await complaint("triangle.png: this is not a TensorFlow");
    mkdirSync(join(folder, "empty"));
    await driver.drag([join(folder, "empty")]);
    await complaint("no files in that folder");

    await driver.dropModel(example("wrong-labels/classifier.h5"));
    const cut = join(folder, "cut.npy");
    writeFileSync(cut, readFileSync(example("wrong-labels/x.npy")).subarray(0, 200));
    await driver.choose(cut, () => page.getByLabel("Labels: Add").click());
    await page
      .getByRole("region", { name: "Findings" })
      .getByText(/^cut\.npy: /)
      .waitFor();
    await page.getByLabel("Labels: remove").click();
    await driver.reported("No faults found");
    await driver.drag([cut]);
    assert.match(await driver.outcome("Run"), /bad-file\s+cut\.npy: /);
  });

  test("names are text", async () => {
    const names = [`x${HOSTILE}`, `y${HOSTILE}`];
    const layers = [
      [names[0], "InputLayer"],
      [names[1], HOSTILE, names[0]],
    ];
    await driver.dropModel(writeLayers(join(folder, HOSTILE), layers));
    const shown = names.map((name) => name.replace("\u202e", "\\u202e"));
    assert.deepEqual(await driver.nodes(), shown);
    await page.locator(".node.fails").click({ force: true });
    for (const place of ["#model-name", "#shapes", ".finding", ".interface", ".caption"]) {
      assert.match(await page.locator(place).first().innerText(), /<img src=x onerror/, place);
    }
    await driver.press("Convert");
    assert.equal(await page.locator('[onerror], img[src="x"]').count(), 0);
  });

  test("of 5,000 nodes, only those in view are drawn", async () => {
    await driver.dropModel(writeLayers(join(folder, "deep"), residualLayers(5000)));
    assert.match(await caption(), /5,000 nodes/);
    await page.getByLabel("Find a layer").fill("n4321");
    await type("Enter");
    await page.locator(".node.selected", { hasText: "n4321" }).waitFor();
    assert.ok((await driver.nodes()).length < 30);
    await page.locator(".stage").hover();
    await page.mouse.wheel(0, -8000);
    await page.locator(".node.selected").waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Fit the whole graph" }).click();
    assert.deepEqual(await driver.nodes(), []);
    assert.ok(await page.locator(".blocks").getAttribute("d"));
  });

  test("it has only fetched its own files, and may reach no other host", async () => {
    const strange = driver.requests.filter((request) => {
      const own = request.url().startsWith(driver.url) && !request.url().includes("?");
      return request.method() !== "GET" || !(own || request.url().startsWith("blob:"));
    });
    assert.deepEqual(strange, []);
    assert.ok(driver.requests.some((request) => request.url().endsWith(".wasm")));

    const other = await serve({ "/": fromRoot("examples") }, { headers: {} });
    const reaches = (url) => fetch(url, { mode: "no-cors" }).then(Boolean, () => false);
    const isReached = await page
      .evaluate(reaches, `${other.url}/triangle.png`)
      .finally(other.close);
    assert.equal(isReached, false);
    assert.match(driver.errors.splice(0).join(), /Content Security Policy/);
  });
});

describe("in a narrow, dark window", () => {
  onOnePage({ viewport: { width: 380, height: 700 }, colorScheme: "dark" });

  test("the keyboard alone goes from a file to a download", async () => {
    await tabTo(page.getByRole("button", { name: "Choose files" }));
    await driver.choose(example("training-mode/detector.pb"), () => type("Enter"));
    await driver.settled();

    await tabTo(page.getByRole("application"));
    await type("Home", "ArrowDown");
    assert.match(await caption(), /^preprocess\/Cast/);
    await type("Backspace");
    await page.locator(".scope.selected", { hasText: "3 inside" }).waitFor();
    await type("Enter");
    await page.locator(".selected", { hasText: "preprocess/Cast" }).waitFor();

    await tabTo(page.getByLabel("Calibration: For batch norm"));
    await driver.choose(example("training-mode/calibration.npy"), () => type("Enter"));
    await type("Shift+Tab", "Enter");
    assert.match(await driver.outcome("Fix"), /inference mode/);
    await tabTo(page.getByRole("button", { name: "Download" }));
    const [download] = await Promise.all([page.waitForEvent("download"), type("Enter")]);
    assert.equal(download.suggestedFilename(), "detector-fixed.pb");
    assert.deepEqual(faultsOf(await download.path()), []);
  });

  test("nothing is wider than the window, and the colours can be switched", async () => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
    const red = () => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor));
    assert.ok((await page.evaluate(red)) < 50);
    await page.getByRole("button", { name: "Dark colours" }).click();
    assert.ok((await page.evaluate(red)) > 200);
  });
});

test("the file from `check --html` has the same viewer", async () => {
  const file = join(folder, "report.html");
  const flags = ["--label", example("wrong-labels/y.npy"), "--html", file];
  trueshape("check", example("wrong-labels/classifier.h5"), ...flags);
  const alone = await browser.newPage();
  await alone.goto(pathToFileURL(file).href);
  assert.equal(await alone.locator(".node.cause .name").textContent(), "hidden");
  assert.equal(await alone.locator(".node.lit").count(), 5);
  await alone.close();
});

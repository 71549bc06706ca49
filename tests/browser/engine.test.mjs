// The package on a page, with threads and without.
/* global tf, bytesOf, filesOf */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { after, before, describe, test } from "node:test";

import { launchChromium } from "./chromium.mjs";
import { assertClose } from "../packages/node/close.mjs";
import { fromRoot, openSite } from "./site.mjs";

const FORMATS = {
  keras_h5: "model.h5",
  keras_v3: "model.keras",
  tfjs_layers_model: "model",
  saved_model: "model",
  frozen_graph: "model.pb",
  meta_graph: "model.meta",
  tfjs_graph_model: "model",
};
const SHAPES = fromRoot("examples/shapes.keras");
const TRIANGLE = fromRoot("examples/triangle.png");

const scratch = mkdtempSync(join(tmpdir(), "trueshape-"));
const command = (...words) =>
  JSON.parse(execFileSync(fromRoot("build/trueshape"), [...words, "--json"], { encoding: "utf8" }));
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

let browser;
before(async () => {
  browser = await launchChromium();
  for (const [format, name] of Object.entries(FORMATS)) {
    const folder = mkdtempSync(join(scratch, format));
    command("convert", SHAPES, "--to", format, "-o", join(folder, name));
    FORMATS[format] = { url: `/scratch/${relative(scratch, folder)}/`, names: filesIn(folder) };
  }
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

// Each test finds these on the page.
function furnish() {
  window.images = (count) => tf.randomNormal([count, 32, 32, 3], 128, 60, "float32", 1);
  window.classes = (count) => tf.tensor(Array.from({ length: count }, (_, i) => i % 5));
  window.loadShapes = () => tf.loadLayersModel("/examples/shapes.keras");
  window.failureOf = (promise) => promise.then(null, (error) => `${error.name}: ${error.message}`);
}
/* global images, classes, loadShapes, failureOf */

for (const isolated of [true, false]) {
  describe(isolated ? "cross-origin isolated" : "not isolated", () => {
    let site, page, scores;
    before(async () => {
      const peers = fromRoot("tests/conformance/node_modules/@tensorflow");
      const folders = {
        "/examples/": fromRoot("examples"),
        "/scratch/": scratch,
        "/peers/": peers,
      };
      site = await openSite(browser, { isolated, folders });
      ({ page } = site);
      await page.evaluate(furnish);
      scores = await page.evaluate(async () => (await loadShapes()).predict(images(2)).arraySync());
    });
    after(async () => {
      await site.close();
      assert.deepEqual(
        site.warnings.filter((text) => !/404|target-config/.test(text)),
        [],
      );
    });

    async function downloadsOf(count, action, ...given) {
      const downloads = [];
      const arrived = page.waitForEvent("download", (one) => downloads.push(one) === count);
      await page.evaluate(action, ...given);
      await arrived;
      const folder = mkdtempSync(join(scratch, "downloads"));
      for (const one of downloads) await one.saveAs(join(folder, one.suggestedFilename()));
      return folder;
    }

    test("has a worker for each thread, or else one in all", async () => {
      const cores = await page.evaluate(() => Math.min(navigator.hardwareConcurrency, 8));
      assert.equal(await page.evaluate(() => crossOriginIsolated), isolated);
      assert.ok(isolated ? page.workers().length >= cores : page.workers().length === 1);
    });

    test("classifies a picture as the command does", async () => {
      const ours = await page.evaluate(async () => {
        const picture = await createImageBitmap(
          await (await fetch("/examples/triangle.png")).blob(),
        );
        const model = await tf.loadLayersModel("/examples/shapes.keras", {
          shapes: [1, 96, 96, 3],
        });
        return (await model.predictAsync(tf.browser.fromPixels(picture).expandDims())).array();
      });
      const out = join(scratch, "scores.npz");
      command("run", SHAPES, "--input", TRIANGLE, "--shape", "1,96,96,3", "-o", out);
      const npz = readFileSync(out);
      const start = npz.indexOf("\n", npz.indexOf("NUMPY")) + 1;
      assertClose(ours, [[0, 1, 2, 3, 4].map((i) => npz.readFloatLE(start + 4 * i))]);
    });

    for (const format of Object.keys(FORMATS)) {
      test(`checks, runs and trains a ${format} from its files`, async () => {
        const result = await page.evaluate(async ({ url, names }) => {
          const model = await tf.loadGraphModel(await filesOf(url, names));
          const [x, y] = [images(10), classes(10)];
          const first = await (await model.predictAsync(images(2))).array();
          model.compile({ loss: "sparseCategoricalCrossentropy", optimizer: tf.train.adam(0.01) });
          const losses = [];
          const onEpochEnd = () => losses.push([model.evaluate(x, y)].flat()[0].arraySync());
          onEpochEnd();
          await model.fit(x, y, { epochs: 3, callbacks: { onEpochEnd } });
          const trained = [model.predict(x), await model.predictAsync(x)].map((y) => y.arraySync());
          return { format: model.check().format, first, losses, trained };
        }, FORMATS[format]);
        assert.equal(result.format, format);
        assertClose(result.first, scores);
        assert.equal(new Set(result.losses).size, 4);
        assert.ok(result.losses[3] < result.losses[0], `${result.losses}`);
        assertClose(...result.trained);
      });

      test(`downloads a ${format}`, async () => {
        const save = async (format) => (await loadShapes()).save("downloads://shapes", { format });
        const folder = await downloadsOf(1, save, format);
        const [name] = readdirSync(folder);
        assert.equal(command("check", join(folder, name)).format, format);
        assert.equal(command("diff", SHAPES, join(folder, name)).verdict, "ok");
      });
    }

    test("downloads the two files that TensorFlow.js would", async () => {
      const folder = await downloadsOf(2, async () => (await loadShapes()).save("downloads://two"));
      assert.deepEqual(readdirSync(folder), ["two.json", "two.weights.bin"]);
      assert.equal(command("diff", SHAPES, join(folder, "two.json")).verdict, "ok");
    });

    test("repairs a loss that does not fit the labels", async () => {
      const result = await page.evaluate(async () => {
        const model = await loadShapes();
        const x = images(5);
        const y = tf.tensor(
          [0, 1, 2, 3, 4].map((i) => [0, 1, 2, 3, 4].map((j) => Number(i === j))),
        );
        const refusal = await failureOf(model.fit(x, y));
        const { model: fixed, changes } = await model.fix(x, y);
        const verdicts = [model, fixed].map((one) => one.check(x, y).verdict);
        return { refusal, changes, verdicts, losses: (await fixed.fit(x, y)).history.loss };
      });
      assert.match(result.refusal, /^TrueshapeError: error\[label-shape\]/);
      assert.match(result.changes[0].description, /categorical_crossentropy/);
      assert.deepEqual(result.verdicts, ["error", "ok"]);
      assert.ok(result.losses[0] > 0);
    });

    test("shares IndexedDB with TensorFlow.js", async () => {
      await page.evaluate(() => {
        [window.ours, window.tf] = [tf, undefined];
      });
      await page.addScriptTag({ url: "/peers/tfjs/dist/tf.min.js" });
      const result = await page.evaluate(async () => {
        const theirs = tf;
        window.tf = window.ours;
        await theirs.setBackend("cpu");
        await (await loadShapes()).save("indexeddb://ours", { format: "tfjs_graph_model" });
        const opened = await theirs.loadGraphModel("indexeddb://ours");
        await opened.save("indexeddb://theirs");
        const x = theirs.tensor(images(2).dataSync(), [2, 32, 32, 3]);
        const models = [opened, await tf.loadGraphModel("indexeddb://theirs")];
        await tf.io.removeModel("indexeddb://ours");
        return {
          scores: models.map((model) => model.predict(x).arraySync()),
          listed: Object.keys(await tf.io.listModels()),
          refusal: await failureOf(tf.loadGraphModel("indexeddb://ours")),
        };
      });
      assertClose(result.scores, [scores, scores]);
      assert.deepEqual(result.listed, ["indexeddb://theirs"]);
      assert.match(result.refusal, /indexeddb:\/\/ours: no model has been saved/);
    });

    test("names the file that is at fault, and goes on working", async () => {
      const refusals = await page.evaluate(async () => {
        const whole = await bytesOf("/examples/shapes.keras");
        const sources = [new File([whole.slice(0, 900)], "cut.keras"), "/nothing.json", []];
        return Promise.all(sources.map((source) => failureOf(tf.loadLayersModel(source))));
      });
      assert.match(refusals[0], /^TrueshapeError: error\[bad-file\]: \.\/cut\.keras: /);
      assert.match(refusals[1], /nothing\.json: HTTP 404/);
      assert.match(refusals[2], /no files/);
      assertClose(
        await page.evaluate(async () => (await loadShapes()).predict(images(2)).array()),
        scores,
      );
    });

    test("leaves the page free while it works", async () => {
      const turns = await page.evaluate(async () => {
        const model = await loadShapes();
        const [x, y] = [images(256), classes(256)];
        const counts = [];
        // Each is one long call of the engine's, and each message a turn of the event loop.
        for (const work of [
          () => model.predictAsync(x),
          () => model.fit(x, y, { batchSize: 256 }),
        ]) {
          const { port1, port2 } = new MessageChannel();
          let count = 0;
          port1.onmessage = () => port2.postMessage(++count);
          port2.postMessage(0);
          await work();
          port1.close();
          counts.push(count);
        }
        return counts;
      });
      assert.ok(
        turns.every((count) => count > 20),
        `${turns}`,
      );
    });
  });
}

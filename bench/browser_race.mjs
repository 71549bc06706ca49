// The browser's half of browser.py. Both libraries are on one page and take turns, and each figure is
// a median.
/* global tf, trueshape */
import { launchChromium } from "../tests/browser/chromium.mjs";
import { fromRoot, openSite } from "../tests/browser/site.mjs";

async function raceInference({ name, model, threads }) {
  const [WARM_UP, ROUNDS, RUNS] = [2, 8, 5];
  const shape = [1, model.height, model.width, 3];
  const dtype = model.dtype === "float32" ? "float32" : "int32";
  const pixels = tf.randomUniform(shape, 0, model.high, "float32", 1).cast(dtype).dataSync();
  const contenders = [];
  for (const library of [trueshape, tf]) {
    const graph = await library.loadGraphModel(`/models/${name}/model.json`, { threads });
    const outputs = [...model.outputs];
    const predict = async () => {
      const x = library.tensor(pixels, shape, dtype);
      // TensorFlow.js has its quicker call only for graphs without loops.
      const isAsync = library === tf && name === "handtrack";
      const results = [await graph[isAsync ? "executeAsync" : "execute"](x, outputs)].flat();
      const values = results.map((result) => result.dataSync());
      library.dispose([x, results]);
      return values[0];
    };
    contenders.push({ predict, times: [] });
  }
  for (let round = -WARM_UP; round < ROUNDS; ++round) {
    for (const contender of contenders) {
      // The other's threads spin for a while, and hot code is compiled again in the background.
      await new Promise((resolve) => setTimeout(resolve, 100));
      for (let run = 0; run < RUNS; ++run) {
        const start = performance.now();
        contender.values = await contender.predict();
        if (round >= 0) contender.times.push(performance.now() - start);
      }
    }
  }
  const [ours, theirs] = contenders.map(({ values }) => values);
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const difference = largest(ours.map((value, i) => value - theirs[i])) / largest(theirs);
  return { times: contenders.map(({ times }) => times), difference };
}

async function timeTraining({ name, backend, threads, steps }) {
  const BATCH = 4;
  const library = backend ? tf : trueshape;
  if (backend) await tf.setBackend(backend);
  const model = await library.loadLayersModel(`/models/${name}/model.json`, { threads });
  model.compile({ loss: "categoricalCrossentropy", optimizer: "sgd" });
  const x = library.randomNormal([BATCH, 224, 224, 3]);
  const classes = Float32Array.from({ length: BATCH * 1000 }, (_, i) => Number(i % 1001 === 0));
  const y = library.tensor(classes, [BATCH, 1000]);
  const times = [];
  let start;
  const onBatchBegin = () => void (start = performance.now());
  const onBatchEnd = () => void times.push(performance.now() - start);
  await model.fit(x, y, {
    batchSize: BATCH,
    epochs: steps,
    callbacks: { onBatchBegin, onBatchEnd },
  });
  return times;
}

const median = (times) => times.toSorted((a, b) => a - b)[(times.length - 1) >> 1];
const { folder, threads, models, trained } = JSON.parse(process.argv[2]);
const peers = fromRoot("tests/conformance/node_modules/@tensorflow");
const browser = await launchChromium();
const { page, close } = await openSite(browser, {
  folders: { "/models/": folder, "/peers/": peers },
});
for (const url of [
  "/package/trueshape.js",
  "/peers/tfjs/dist/tf.min.js",
  "/peers/tfjs-backend-wasm/dist/tf-backend-wasm.min.js",
]) {
  await page.evaluate(() => window.tf?.version.trueshape && delete window.tf);
  await page.addScriptTag({ url });
}
const granted = await page.evaluate(async (count) => {
  // It uses at most half of the cores that it sees.
  Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 * count });
  tf.enableProdMode();
  tf.wasm.setWasmPaths("/peers/tfjs-backend-wasm/dist/");
  tf.wasm.setThreadsCount(count);
  await tf.setBackend("wasm");
  return tf.wasm.getThreadsCount();
}, threads);
if (granted !== threads) throw new Error(`TensorFlow.js has ${granted} threads, not ${threads}`);

console.log(`\nChromium ${browser.version()}, ${threads} threads`);
const rows = {};
for (const [name, model] of Object.entries(models)) {
  const { times, difference } = await page.evaluate(raceInference, { name, model, threads });
  if (!(difference < 1e-3)) throw new Error(`${name}: the answers differ by ${difference}`);
  const [ours, theirs] = times.map(median);
  rows[name] = { "Trueshape, ms": ours, "TensorFlow.js, ms": theirs, ratio: ours / theirs };
}
const ratios = Object.values(rows).map(({ ratio }) => ratio);
rows["geometric mean"] = { ratio: ratios.reduce((all, one) => all * one) ** (1 / ratios.length) };

if (trained) {
  const time = (backend, steps) =>
    page.evaluate(timeTraining, { name: trained, backend, threads, steps });
  const ours = median(await time(undefined, 9));
  let theirs = Infinity;
  for (const backend of ["wasm", "cpu"]) {
    const times = await time(backend, 2).catch((error) => {
      console.log(`TensorFlow.js cannot train it on ${backend}: ${error.message.split("\n")[0]}`);
      return [];
    });
    theirs = Math.min(theirs, ...times);
  }
  rows["MobileNet, a step"] = {
    "Trueshape, ms": ours,
    "TensorFlow.js, ms": theirs,
    ratio: ours / theirs,
  };
}
for (const row of Object.values(rows)) {
  for (const [column, figure] of Object.entries(row)) row[column] = Number(figure.toPrecision(3));
}
console.table(rows);
await close();
await browser.close();

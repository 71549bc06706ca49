// How predictions come from a GPU, and go back to the CPU. test_kernels.py tests what it computes.
/* global tf, classifier, x, newDevice */
import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach, test } from "node:test";

import { launchChromium } from "./chromium.mjs";
import { assertClose } from "../packages/node/close.mjs";
import { fromRoot, openSite } from "./site.mjs";

let browser, site, page, expected;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

// Without isolation, the engine that drives the GPU is in another thread's memory.
beforeEach(async () => {
  site = await openSite(browser, {
    isolated: false,
    folders: { "/examples/": fromRoot("examples") },
  });
  ({ page } = site);
  expected = await page.evaluate(async () => {
    window.classifier = await tf.loadLayersModel("/examples/shapes.keras");
    window.x = tf.randomNormal([40, 32, 32, 3], 128, 60, "float32", 1);
    window.newDevice = async () => (await navigator.gpu.requestAdapter()).requestDevice();
    return classifier.predict(x).array();
  });
});
afterEach(() => site.close());

test("`predict` answers at once, and the values follow", async () => {
  const result = await page.evaluate(async () => {
    const device = await newDevice();
    let buffers = 0;
    const create = device.createBuffer.bind(device);
    device.createBuffer = (descriptor) => (++buffers, create(descriptor));
    await tf.setBackend("webgpu", { device });
    const y = classifier.predict(x);
    const early = { shape: y.shape, buffers };
    const values = await y.reshape([-1]).array();
    const made = buffers;
    await Promise.all([classifier.predictAsync(x), classifier.predictAsync(x)]);
    return { backend: tf.getBackend(), early, values, made, later: buffers - made };
  });
  assert.deepEqual([result.backend, result.early], ["webgpu", { shape: [40, 5], buffers: 0 }]);
  assertClose(result.values, expected.flat());
  assert.ok(result.made > 0);
  assert.equal(result.later, 0);
  assert.deepEqual(site.warnings, []);
});

test("`dataSync` has the CPU compute, and says so once", async () => {
  const values = await page.evaluate(async () => {
    await tf.setBackend("webgpu");
    return [classifier.predict(x).arraySync(), classifier.predict(x).arraySync()];
  });
  assertClose(values, [expected, expected]);
  assert.equal(site.warnings.length, 1);
  assert.match(site.warnings[0], /cannot wait for the GPU: `data`/);
});

test("a device that is lost halfway leaves the work to the CPU", async () => {
  const result = await page.evaluate(async () => {
    const device = await newDevice();
    await tf.setBackend("webgpu", { device });
    await classifier.predictAsync(x);
    device.queue.submit = () => device.destroy();
    const values = await (await classifier.predictAsync(x)).array();
    await device.lost;
    const backend = tf.getBackend();
    const isBack = await tf.setBackend("webgpu");
    return { values, backend, isBack, again: await classifier.predict(x).array() };
  });
  assertClose([result.values, result.again], [expected, expected]);
  assert.deepEqual([result.backend, result.isBack], ["wasm", true]);
  assert.match(site.warnings.join(), /the GPU was lost/);
});

test("what is past the device's limits runs on the CPU, and `bench` says so", async () => {
  const { values, steps } = await page.evaluate(async () => {
    const device = await newDevice();
    const limits = { maxBufferSize: 2 ** 28, maxStorageBufferBindingSize: 2 ** 17 };
    await tf.setBackend("webgpu", {
      device: Object.defineProperty(device, "limits", { value: limits }),
    });
    return {
      values: await classifier.predict(x).array(),
      ...(await classifier.bench(x, { runs: 1 })),
    };
  });
  assertClose(values, expected);
  const stepOf = (name) => steps.find((step) => step.name === name);
  assert.equal(stepOf("edges").backend, "cpu");
  assert.match(stepOf("edges").reason, /larger than the device's buffers/);
  assert.equal(stepOf("shape").backend, "webgpu");
});

test("a shader that the device refuses sends the model to the CPU", async () => {
  const { values, steps } = await page.evaluate(async () => {
    const device = await newDevice();
    const create = device.createShaderModule.bind(device);
    device.createShaderModule = ({ code }) => create({ code: `${code} nonsense` });
    await tf.setBackend("webgpu", { device });
    return {
      values: await classifier.predict(x).array(),
      ...(await classifier.bench(x, { runs: 1 })),
    };
  });
  assertClose(values, expected);
  assert.ok(steps.every(({ backend, reason }) => backend === "cpu" && /WGSL/.test(reason)));
  assert.equal(site.warnings.filter((text) => /runs on the CPU rather/.test(text)).length, 1);
});

test("data that does not fit is refused, and the model stays on the GPU", async () => {
  const { refusal, steps } = await page.evaluate(async () => {
    await tf.setBackend("webgpu");
    const refusal = await classifier
      .predictAsync(tf.zeros([1, 32, 32, 2]))
      .catch((error) => error.message);
    return { refusal, ...(await classifier.bench(x, { runs: 1 })) };
  });
  assert.match(refusal, /^error\[input-shape\]/);
  assert.ok(steps.every(({ backend }) => backend === "webgpu"));
});

test("the GPU has the weights that training leaves", async () => {
  const [onGpu, onCpu] = await page.evaluate(async () => {
    await tf.setBackend("webgpu");
    await classifier.predictAsync(x);
    await classifier.fit(x, tf.zeros([40]));
    const y = await classifier.predict(x).array();
    await tf.setBackend("wasm");
    return [y, classifier.predict(x).arraySync()];
  });
  assertClose(onGpu, onCpu);
  assert.throws(() => assertClose(onGpu, expected));
});

test("predictions that overlap, and feed on each other, keep their own data", async () => {
  const [whole, part, chained, chainedOnCpu] = await page.evaluate(async () => {
    const rescale = await tf.loadLayersModel("/examples/shapes.keras", { outputs: ["rescale"] });
    const onCpu = classifier.predict(rescale.predict(x));
    await tf.setBackend("webgpu");
    const first = classifier.predictAsync(x);
    await tf.setBackend("webgpu", { device: await newDevice() });
    const second = classifier.predictAsync(
      tf.tensor(x.dataSync().subarray(0, 3072), [1, 32, 32, 3]),
    );
    const third = tf.tidy(() => ({ promise: classifier.predictAsync(rescale.predict(x)) })).promise;
    return (await Promise.all([first, second, third, onCpu])).map((y) => y.arraySync());
  });
  assertClose([whole, part, chained], [expected, expected[0], chainedOnCpu]);
  assert.deepEqual(site.warnings, []);
});

test("a back end that there is not changes nothing", async () => {
  const result = await page.evaluate(async () => [await tf.setBackend("webgl"), tf.getBackend()]);
  assert.deepEqual(result, [false, "wasm"]);
});

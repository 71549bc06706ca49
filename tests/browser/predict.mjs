// The browser's half of tests/support/browser.py: node predict.mjs FOLDER
/* global tf, bytesOf, filesOf */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { launchChromium } from "./chromium.mjs";
import { openSite } from "./site.mjs";

async function predict({ url, files, inputs, options, backend, fewestElements }) {
  if (!(await tf.setBackend(backend, { fewestElements })))
    throw new Error(`there is no ${backend}`);
  const model = await tf.loadGraphModel(await filesOf(url, files), options);
  const tensors = [];
  for (const { file, dtype, shape } of inputs) {
    const Values = dtype === "float32" ? Float32Array : Int32Array;
    tensors.push(tf.tensor(new Values(await bytesOf(`/data/${file}`)), shape, dtype));
  }
  const x = inputs[0]?.name
    ? Object.fromEntries(inputs.map(({ name }, i) => [name, tensors[i]]))
    : tensors;
  // A later run finds whatever the first has left in the buffers.
  const { steps } = await model.bench(x, { runs: 1 });
  const outputs = [await model.executeAsync(x)].flat().map((output) => {
    const { buffer, byteOffset, byteLength } = output.dataSync();
    const base64 = new Uint8Array(buffer, byteOffset, byteLength).toBase64();
    return { dtype: output.dtype, shape: output.shape, base64 };
  });
  model.dispose();
  return { outputs, steps };
}

const folder = process.argv[2];
const jobs = JSON.parse(readFileSync(join(folder, "jobs.json"), "utf8"));
const folders = Object.fromEntries(jobs.map((job, i) => [`/model${i}/`, job.folder]));
const browser = await launchChromium();
const { page, warnings, close } = await openSite(browser, {
  folders: { "/data/": folder, ...folders },
});
const answers = [];
for (const [i, job] of jobs.entries()) {
  const answer = await page
    .evaluate(predict, { ...job, url: `/model${i}/` })
    .catch((error) => ({ error: error.message }));
  answers.push({ ...answer, warnings: warnings.splice(0) });
}
await close();
await browser.close();
writeFileSync(join(folder, "answers.json"), JSON.stringify(answers));

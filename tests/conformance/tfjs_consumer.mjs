// TensorFlow.js as a long-lived consumer. Each line that it reads is a job, {folder, backend, inputs,
// copy}, and it answers each with a line: {outputs} in the model's order, or {error}. With `copy`, it
// also saves the model in that folder, as TensorFlow.js itself writes it.
import { Buffer } from "node:buffer";
import console from "node:console";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import * as tf from "@tensorflow/tfjs";
import "@tensorflow/tfjs-backend-wasm";

import { loadModel } from "./tfjs_files.mjs";

function writerTo(folder) {
  return tf.io.withSaveHandler(async ({ weightSpecs, weightData, ...description }) => {
    const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
    mkdirSync(folder);
    writeFileSync(join(folder, "weights.bin"), Buffer.from(weightData));
    writeFileSync(join(folder, "model.json"), JSON.stringify({ ...description, weightsManifest }));
    return {};
  });
}

async function answer({ folder, backend, inputs, copy }) {
  await tf.setBackend(backend);
  const model = await loadModel(folder);
  const tensors = inputs.map(({ values, shape, dtype }) => tf.tensor(values, shape, dtype));
  const results = await (model instanceof tf.LayersModel
    ? model.predict(tensors)
    : model.executeAsync(tensors));
  const outputs = [results].flat().map((output) => output.arraySync());
  if (copy) await model.save(writerTo(copy));
  tf.dispose([tensors, results]);
  return { outputs };
}

console.log = console.warn = () => {};
tf.enableProdMode();
for await (const line of createInterface({ input: process.stdin })) {
  const reply = await answer(JSON.parse(line)).catch((error) => ({ error: error.message }));
  process.stdout.write(JSON.stringify(reply) + "\n");
  // The weights of a model of layers are variables.
  tf.disposeVariables();
}

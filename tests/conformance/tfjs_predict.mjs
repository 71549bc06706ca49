// Runs models of either kind in TensorFlow.js: node tfjs_predict.mjs JOBS.json
// A job is {folder, inputs: [{name, values, shape, dtype}]}. Its answer, {outputs} or {error}, goes
// to answer.json in its folder.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import * as tf from "@tensorflow/tfjs";

import { loadModel } from "./tfjs_files.mjs";

async function predict({ folder, inputs }) {
  const model = await loadModel(folder);
  const tensors = inputs.map(({ values, shape, dtype }) => tf.tensor(values, shape, dtype));
  const listed = (outputs) => [outputs].flat().map((output) => output.arraySync());
  if (model instanceof tf.LayersModel) {
    const outputs = listed(model.predict(tensors));
    return { outputs, names: model.outputNames, iterations: model.optimizer?.iterations };
  }
  const named = Object.fromEntries(inputs.map(({ name }, i) => [name, tensors[i]]));
  return { outputs: listed(await model.executeAsync(named)), names: model.outputNodes };
}

tf.enableProdMode();
for (const job of JSON.parse(readFileSync(process.argv[2], "utf8"))) {
  const answer = await predict(job).catch((error) => ({ error: error.stack }));
  writeFileSync(join(job.folder, "answer.json"), JSON.stringify(answer));
}

// Models in TensorFlow.js, for the tests beside this file.
//   node tfjs_layers.mjs build FOLDER     makes model.json from cases.json, then predicts
//   node tfjs_layers.mjs predict FOLDER   loads model.json, and turns inputs.json into outputs.json
//   node tfjs_layers.mjs fit FOLDER SIZE  the same after an epoch, with the last input as labels
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { Buffer } from "node:buffer";
import * as tf from "@tensorflow/tfjs";

import { loadModel } from "./tfjs_files.mjs";

const [command, folder, batchSize] = process.argv.slice(2);
const read = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const write = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value));

// A setting may itself be a layer: {make: "lstm", options: {...}}.
function make(value) {
  if (Array.isArray(value)) return value.map(make);
  if (!value?.make) return value;
  const options = Object.entries(value.options).map(([key, setting]) => [key, make(setting)]);
  return tf.layers[value.make](Object.fromEntries(options));
}

function apply(layer, sources, inputs) {
  const given = sources.map((source) => inputs[source]);
  // Some layers work out their output's shape by overwriting their input's.
  const { shape } = given[0];
  given[0].shape = [...shape];
  const output = layer.apply(given.length > 1 ? given : given[0]);
  given[0].shape = shape;
  return output;
}

const applyAll = (cases, inputs) => cases.map(([layer, sources]) => apply(layer, sources, inputs));

async function build(data) {
  const cases = read("cases.json").map(({ layer, sources }) => [make(layer), sources]);
  const inputs = data.map(({ shape }) => tf.input({ shape: shape.slice(1) }));
  const model = tf.model({ inputs, outputs: applyAll(cases, inputs) });
  model.weights.forEach((weight, seed) => {
    const lowest = weight.name.includes("variance") ? 0.2 : -1;
    weight.write(tf.randomUniform(weight.shape, lowest, 1, "float32", seed + 1));
  });
  await model.save(
    tf.io.withSaveHandler(({ weightData, weightSpecs, ...rest }) => {
      writeFileSync(join(folder, "weights.bin"), Buffer.from(weightData));
      const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
      write("model.json", { ...rest, weightsManifest });
    }),
  );
  // Not model.predict, which hands Resizing a list that it cannot take.
  return applyAll(cases, data);
}

async function predict(data) {
  const model = await loadModel(folder);
  if (command === "fit") {
    const labels = data.pop();
    await model.fit(data, labels, { batchSize: Number(batchSize), shuffle: false, verbose: 0 });
  }
  return [model.predict(data)].flat();
}

tf.enableProdMode();
const data = read("inputs.json").map(({ values, shape }) => tf.tensor(values, shape));
const outputs = await (command === "build" ? build : predict)(data);
write("outputs.json", await Promise.all(outputs.map((output) => output.array())));

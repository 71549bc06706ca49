// Prints the milliseconds that TensorFlow.js's WebAssembly back end takes for each model's
// prediction on one image. The models take turns: node tfjs_speed.mjs FOLDER...
import { createRequire } from "node:module";
import process from "node:process";

import { loadModel } from "../tests/conformance/tfjs_files.mjs";

const ROUNDS = 30;
const require = createRequire(new URL("../tests/conformance/", import.meta.url));
const tf = require("@tensorflow/tfjs");
require("@tensorflow/tfjs-backend-wasm");
await tf.setBackend("wasm");

const models = await Promise.all(process.argv.slice(2).map(loadModel));
const best = models.map(() => Infinity);
for (let round = 0; round < ROUNDS; ++round) {
  for (const [i, model] of models.entries()) {
    const image = tf.ones([1, ...model.inputs[0].shape.slice(1)]);
    const start = performance.now();
    tf.tidy(() => void model.predict(image).dataSync());
    best[i] = Math.min(best[i], performance.now() - start);
  }
}
console.log(best.join(" "));

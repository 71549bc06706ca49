// Reads a model of either kind from the disk, which TensorFlow.js cannot do by itself.
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as tf from "@tensorflow/tfjs";

export async function loadModel(folder) {
  const json = JSON.parse(readFileSync(join(folder, "model.json"), "utf8"));
  const artifacts = await tf.io.getModelArtifactsForJSON(json, (manifest) => {
    const shards = manifest.flatMap((group) => group.paths);
    const bytes = Buffer.concat(shards.map((path) => readFileSync(join(folder, path))));
    return [manifest.flatMap((group) => group.weights), new Uint8Array(bytes).buffer];
  });
  const load = json.format === "graph-model" ? tf.loadGraphModel : tf.loadLayersModel;
  return load(tf.io.fromMemory(artifacts));
}

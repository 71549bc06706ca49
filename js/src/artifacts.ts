// TensorFlow.js's IOHandlers, which hold a model in memory. The engine reads and writes files, so
// the model goes through a temporary folder.

import type { Scratch } from "./platform.js";

export interface ModelArtifacts {
  /** Or the bytes of a model that is one file. */
  modelTopology?: object;
  weightSpecs?: object[];
  weightData?: ArrayBuffer | ArrayBuffer[];
}

export interface SaveResult {
  modelArtifactsInfo: { dateSaved: Date; modelTopologyType: string };
}

export interface IOHandler {
  load?(): Promise<ModelArtifacts> | ModelArtifacts;
  save?(artifacts: ModelArtifacts): Promise<SaveResult> | SaveResult;
}

export interface ModelJson {
  weightsManifest?: { paths: string[]; weights: object[] }[];
}

export function savedNow(): SaveResult {
  return { modelArtifactsInfo: { dateSaved: new Date(), modelTopologyType: "JSON" } };
}

/** Returns the name of the model's main file. */
export async function writeArtifacts(artifacts: ModelArtifacts, to: Scratch): Promise<string> {
  const { weightSpecs = [], weightData = [], ...description } = artifacts;
  if (description.modelTopology instanceof ArrayBuffer) {
    await to.write("model", [new Uint8Array(description.modelTopology)]);
    return "model";
  }
  const weightsManifest = [{ paths: ["weights.bin"], weights: weightSpecs }];
  const json = JSON.stringify({ ...description, weightsManifest });
  const buffers = [weightData].flat().map((buffer) => new Uint8Array(buffer));
  await to.write("weights.bin", buffers);
  await to.write("model.json", [new TextEncoder().encode(json)]);
  return "model.json";
}

export async function readArtifacts(from: Scratch, folder: string): Promise<ModelArtifacts> {
  const json = new TextDecoder().decode(await from.read(`${folder}/model.json`));
  const { weightsManifest = [], ...description } = JSON.parse(json) as ModelJson;
  const paths = weightsManifest.flatMap((group) => group.paths);
  const shards = await Promise.all(paths.map((path) => from.read(`${folder}/${path}`)));
  return {
    ...description,
    weightSpecs: weightsManifest.flatMap((group) => group.weights),
    weightData: await new Blob(shards).arrayBuffer(),
  };
}

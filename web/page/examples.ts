// The five models of examples/failures, each with the settings that show its fault.

import type { Preset } from "./workbench.js";

export interface Example {
  /** Its folder, and what follows the # in its address. */
  id: string;
  clue: string;
  title: string;
  story: string;
  files: string[];
  settings?: Pick<Preset, "shapes" | "target" | "mayChangeLayers" | "classes">;
  data: Partial<Record<"labels" | "calibration" | "sample", string>>;
}

const TRIANGLE = "../triangle.png";
const classes = ["circle", "square", "triangle", "cross", "ring"];

export const EXAMPLES: Example[] = [
  {
    id: "channels-first",
    clue: "[batch, 3, 32, 32]",
    title: "Predicts, but will not fine-tune",
    story: "A channels-first MobileNet crashes in a TF.js gradient.",
    files: ["model/model.json", "model/weights.bin"],
    settings: { target: "tfjs-webgl", classes },
    data: { labels: "y.npy", sample: TRIANGLE },
  },
  {
    id: "training-mode",
    clue: "is_training=true",
    title: "Exported in training mode",
    story: "A detector's batch norm was frozen without its learnt averages.",
    files: ["detector.pb"],
    settings: { target: "tfjs-webgl" },
    data: { calibration: "calibration.npy", sample: TRIANGLE },
  },
  {
    id: "half-float",
    clue: "110592 > 65504",
    title: "Runs in Node, fails in WebGL",
    story: "A count of boxes outgrows the half floats of a phone's GPU.",
    files: ["model/model.json", "model/group1-shard1of1.bin"],
    settings: { target: "tfjs-webgl-f16", shapes: [["image", [1, 768, 1024, 3]]] },
    data: { sample: TRIANGLE },
  },
  {
    id: "stale-batch",
    clue: "[128, 16] ≠ [32, 16]",
    title: "Stale shapes from a batch of 128",
    story: "A checkpoint keeps its old shapes after its input was changed.",
    files: ["model.meta", "model.index", "model.data-00000-of-00001"],
    data: { sample: "x.npy" },
  },
  {
    id: "wrong-labels",
    clue: "[6, 4, 4, 5] ≠ [6]",
    title: "Labels that do not fit the loss",
    story: "The loss complains, but the cause lies two layers before it.",
    files: ["classifier.h5"],
    settings: { mayChangeLayers: true, classes },
    data: { labels: "y.npy", sample: TRIANGLE },
  },
];

async function fetchFile(example: Example, path: string): Promise<File> {
  const response = await fetch(`examples/${example.id}/${path}`);
  if (!response.ok) throw new Error(`${response.url}: HTTP ${response.status}`);
  return new File([await response.blob()], path.slice(path.lastIndexOf("/") + 1));
}

export async function fetchExample(example: Example): Promise<{ files: File[]; preset: Preset }> {
  const data = Object.entries(example.data).map(
    async ([role, path]) => [role, [await fetchFile(example, path)]] as const,
  );
  const [files, fields] = await Promise.all([
    Promise.all(example.files.map((path) => fetchFile(example, path))),
    Promise.all(data),
  ]);
  return { files, preset: { ...example.settings, ...Object.fromEntries(fields) } };
}

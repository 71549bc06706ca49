// Prints what tools/record_tfjs.mjs records of a model: node tfjs_record.mjs FOLDER
import process from "node:process";
import * as tf from "@tensorflow/tfjs";

import { record } from "../../tools/record_tfjs.mjs";
import { loadModel } from "./tfjs_files.mjs";

tf.enableProdMode();
const model = await loadModel(process.argv[2]);
const sample = ({ shape }) => tf.randomUniform([2, ...shape.slice(1)], 0, 1, "float32", 1);
const inputs = model.inputs.map(sample);
process.stdout.write(await record(tf, model, inputs));

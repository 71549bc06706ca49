// Records a model's tensors as TensorFlow.js computes them, for `trueshape diff`.
// It runs on any back end, in Node or in a page:
//
//     const json = await record(tf, model, inputs);   // save it as tensors.json
//
// `model` is a layers model or a graph model, and `inputs` are tensors in the model's order.

export async function record(tf, model, inputs) {
  const tensors = model.layers ? runLayers(tf, model, inputs) : await runGraph(tf, model, inputs);
  const given = model.inputs.map(({ name }, i) => [name, inputs[i]]);
  const entries = [...given, ...tensors].map(async ([name, tensor]) => [name, await tensor.array()]);
  // JSON has no NaN or infinity, which are just what a failing back end makes.
  const spell = (_, x) => (typeof x === "number" && !Number.isFinite(x) ? `\0${x}` : x);
  const json = JSON.stringify(Object.fromEntries(await Promise.all(entries)), spell);
  return json.replace(/"\\u0000(NaN|-?Infinity)"/g, "$1");
}

function runLayers(tf, model, inputs) {
  const layers = model.layers.filter(
    (layer) => layer.inboundNodes.length === 1 && !Array.isArray(layer.output),
  );
  const outputs = layers.map((layer) => layer.output);
  const values = [tf.model({ inputs: model.inputs, outputs }).predict(inputs)].flat();
  return layers.map((layer, i) => [layer.name, values[i]]);
}

async function runGraph(tf, model, inputs) {
  tf.env().set("KEEP_INTERMEDIATE_TENSORS", true);
  await model.executeAsync(inputs);
  const weights = model.weights;
  return Object.entries(model.getIntermediateTensors())
    .filter(([name, [tensor]]) => tensor && !(name in weights) && tensor.dtype !== "string")
    .map(([name, [tensor]]) => [name, tensor]);
}

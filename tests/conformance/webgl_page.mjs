// The browser's half of webgl.py. A job is {model, input, shape, output, halfFloats}: a folder, a
// file of float32 values with their shape, the node to compute, and whether textures are narrow.
/* global tf */

async function run({ model, input, shape, output, halfFloats }) {
  tf.env().set("WEBGL_FORCE_F16_TEXTURES", halfFloats);
  tf.env().set("WEBGL_RENDER_FLOAT32_ENABLED", !halfFloats);
  tf.env().set("WEBGL_CPU_FORWARD", !halfFloats);
  if (!(await tf.setBackend("webgl"))) throw new Error("there is no WebGL");
  const values = new Float32Array(await (await fetch(input)).arrayBuffer());
  const graph = await tf.loadGraphModel(`${model}/model.json`);
  const result = await graph.executeAsync(tf.tensor(values, shape), output);
  return { outputs: await result.array() };
}

const answers = [];
for (const job of await (await fetch("jobs.json")).json()) {
  answers.push(await run(job).catch((error) => ({ error: error.message })));
}
await fetch("answers", { method: "POST", body: JSON.stringify(answers) });

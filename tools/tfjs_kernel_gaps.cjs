// Prints src/targets/kernel_gaps.inc: the kernels that each back end lacks and another has.
// It needs @tensorflow/tfjs-core and the four @tensorflow/tfjs-backend-* packages on NODE_PATH.

const tf = require("@tensorflow/tfjs-core");

const backends = ["cpu", "wasm", "webgl", "webgpu"];
for (const backend of backends) require(`@tensorflow/tfjs-backend-${backend}`);
const kernelsOf = (backend) => tf.getKernelsForBackend(backend).map((kernel) => kernel.kernelName);
const all = [...new Set(backends.flatMap(kernelsOf))].sort();

console.log(`// Made by tools/tfjs_kernel_gaps.cjs from TensorFlow.js ${tf.version_core}.`);
for (const backend of backends) {
  const lacking = all.filter((name) => !kernelsOf(backend).includes(name)).join(" ");
  const lines = `${lacking} `.match(/.{1,88} /g).map((line) => ` "${line}"`);
  console.log(`{"tfjs-${backend}",\n${lines.join("\n")}},`);
}

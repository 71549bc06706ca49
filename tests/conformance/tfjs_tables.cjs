// Prints a table of what TensorFlow.js has, from its own packages:
//   node tfjs_tables.cjs names > src/convert/tfjs_names.inc   its ops and layers
//   node tfjs_tables.cjs gaps > src/check/targets/kernel_gaps.inc   the kernels that each back end lacks
const { readFileSync } = require("node:fs");
const tf = require("@tensorflow/tfjs");

require("@tensorflow/tfjs-backend-wasm");
require("@tensorflow/tfjs-backend-webgpu");

// A C++ string literal of the names between spaces, over several lines.
function literal(names) {
  const lines = `${[...new Set(names)].sort().join(" ")} `.match(/.{1,88} /g);
  return lines.map((line) => `    "${line}"`).join("\n");
}

function names() {
  // The converter exports no list of the ops that it maps.
  const converter = readFileSync(require.resolve("@tensorflow/tfjs-converter"), "utf8");
  const ops = [...converter.matchAll(/'tfOpName': '(\w+)'/g)].map(([, name]) => name);
  const layers = Object.entries(tf.serialization.SerializationMap.getMap().classNameMap)
    .filter(([, [type]]) => type.prototype instanceof tf.layers.Layer)
    .filter(([, [type]]) => !("fit" in type.prototype))
    .map(([, [type]]) => type.className);
  return [
    `constexpr std::string_view kOps =\n${literal(ops)};`,
    `constexpr std::string_view kLayers =\n${literal(layers)};`,
  ];
}

function gaps() {
  const backends = ["cpu", "wasm", "webgl", "webgpu"];
  const kernelsOf = (backend) => tf.getKernelsForBackend(backend).map((each) => each.kernelName);
  return backends.map((backend) => {
    const lacking = backends.flatMap(kernelsOf).filter((name) => !kernelsOf(backend).includes(name));
    return `{"tfjs-${backend}",\n${literal(lacking)}},`;
  });
}

console.log(`// Made by tests/conformance/tfjs_tables.cjs from TensorFlow.js ${tf.version_core}.`);
console.log({ names, gaps }[process.argv[2]]().join("\n"));

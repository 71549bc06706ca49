// The entry point for Node's `import`. It shares the other's code, so there is one class Tensor.

export * from "./index.js";
export { default } from "./index.js";

#pragma once

#include "bindings/host.h"

namespace trueshape::bindings {

// What the Node addon and the WebAssembly engine share. In JavaScript a tensor is a `RawTensor`
// (js/src/platform.ts), which has one of TensorFlow.js's four dtypes.
class JavaScriptHost : public Host {
 public:
  using Host::Host;

  std::optional<Tensor> tensor(Value value) final;
  // Converts to one of the four dtypes, and throws an Error if none of them holds the values.
  Value make_tensor(const Tensor& tensor) final;

 protected:
  // Empty if the value is no typed array.
  virtual std::optional<size_t> byte_length(Value array) = 0;
  // The typed array must have exactly as many bytes as a tensor of this dtype and these extents.
  virtual Tensor read_typed_array(Value array, DType dtype, Extents extents) = 0;
  // Copies the data to a new typed array: a Uint8Array, unless `dtype` is float32 or int32.
  virtual Value make_typed_array(DType dtype, const void* data, size_t bytes) = 0;

 private:
  Tensor read_strings(Value list, Extents extents);
  Value make_values(const Tensor& tensor);
};

}  // namespace trueshape::bindings

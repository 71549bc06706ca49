// Writing one WGSL shader. All its sizes are constants, and all sizes and indices are u32.
#pragma once

#include "core/ops/strided.h"
#include "engine/cpu/formula.h"
#include "engine/webgpu/dispatch.h"

namespace trueshape::webgpu {

// The threads of a workgroup.
constexpr int64_t kGroupSize = 64;

// The elementwise work that a kernel does on each result before storing it.
struct Epilogue {
  // If it has no steps, the result is stored unchanged.
  cpu::Formula formula;
  // The formula's inputs after the first, which is the kernel's result.
  Values operands;
  Type type;  // of the result

  static Epilogue plain(Type type) { return {.type = std::move(type)}; }
};

Extents extents_of(Value value);

// Whether the value is written into the shader as a literal, and so needs no buffer.
bool is_literal(Value value);

// A kernel's code can use these names:
//   T, LANES             f32 and 1, or vec4f and 4
//   thread               the thread's index in the whole dispatch
//   group, member        the index of its workgroup, and its index in that workgroup
//   store(index, value)  runs the epilogue on the LANES elements from `index` on, and writes them
class Shader {
 public:
  // `is_vec4` says that the kernel can compute four neighbouring elements at once.
  Shader(Epilogue epilogue, bool is_vec4);

  int64_t lanes() const { return lanes_; }

  void define(std::string_view name, int64_t number);
  void declare(std::string_view code) { declarations_ += code; }
  void bind(std::string_view name, Value value, std::string_view element_type = "T");
  // Returns code that reads the T of `value` that belongs at `index` in a tensor of these extents.
  std::string read(Value value, const Extents& extents, const ops::Layout& layout);
  std::string read_broadcast(Value value, const Extents& extents);

  // Adds the node that runs `code` in `threads` threads, rounded up to whole workgroups.
  Value add(Graph& graph, std::string_view label, int64_t threads, std::string_view code) &&;
  // The same, with exactly one thread for each T of the result. `index` is that T's first element.
  Value add_for_each(Graph& graph, std::string_view label, std::string_view code) &&;

 private:
  std::string store_function();

  Epilogue epilogue_;
  Extents extents_;
  int64_t lanes_;
  Values buffers_;
  std::string declarations_;
};

// Whether Shader::read can fetch four elements at once.
bool is_readable_as_vec4(const Extents& extents, const ops::Layout& layout);

}  // namespace trueshape::webgpu

#pragma once

#include <memory>
#include <random>
#include <span>
#include <vector>

#include "core/symbolic/dim.h"
#include "trueshape/tensor.h"

namespace trueshape {

class ThreadPool;
namespace cpu {
class Workspace;
}

// What the ops of one run share, besides tensors.
struct Environment {
  // The value of each symbol, set by the node that defines it.
  std::vector<int64_t> sizes;
  // The current value of each variable that changes, by its id.
  std::vector<Tensor*> variables;
  // These three are null while constants are folded.
  ThreadPool* threads = nullptr;
  cpu::Workspace* workspace = nullptr;
  std::mt19937_64* random = nullptr;

  // Aligned memory that lasts until the op returns. It only grows, so a steady run allocates none.
  std::byte* scratch(size_t bytes);

 private:
  std::shared_ptr<std::byte> scratch_;
  size_t scratch_size_ = 0;
};

// Where an op finds one of its inputs.
struct Operand {
  int slot = 0;
  bool is_last_use = false;
};

// One call of Op::evaluate: its tensors and its environment.
class Evaluation {
 public:
  Evaluation(std::span<Tensor> slots, std::span<const Operand> inputs, std::span<const int> outputs,
             Environment& environment)
      : slots_(slots), inputs_(inputs), outputs_(outputs), environment_(environment) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  // The elements may be overwritten once the op returns. Use take_input() to keep them.
  const Tensor& input(int index = 0) const { return slots_[inputs_[index].slot]; }
  Tensor& output(int index = 0) const { return slots_[outputs_[index]]; }

  // Returns an input that the op may keep or change. It is copied unless nothing else refers to it.
  Tensor take_input(int index);

  int64_t resolve(const Dim& size) const { return size.evaluate(environment_.sizes); }
  Extents resolve(const Shape& sizes) const;
  Environment& environment() const { return environment_; }

 private:
  std::span<Tensor> slots_;
  std::span<const Operand> inputs_;
  std::span<const int> outputs_;
  Environment& environment_;
};

}  // namespace trueshape

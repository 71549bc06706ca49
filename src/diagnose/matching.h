#pragma once

#include <functional>

#include "diagnose/question.h"

namespace trueshape::diagnose {

// Decides which of the data is for which of a program's inputs.
class InputMatcher {
 public:
  // The chosen outputs may not need all of the model's inputs, and data for the others does no
  // harm. `lower_whole` is called only when those have to be known.
  InputMatcher(const Program& program, std::function<Program()> lower_whole)
      : inputs_(program.inputs()), lower_whole_(std::move(lower_whole)) {}

  // Throws `input-name` if a name is given that no input of the model answers to.
  void require_known(const std::string& name);

  // For each input, the position of its data in `given`. Data goes by the name that the user gave
  // it, then by its key in its file, and otherwise in the model's order.
  std::vector<size_t> match(std::span<const Given> given);

 private:
  const std::vector<Input>& all_inputs();

  const std::vector<Input>& inputs_;
  std::function<Program()> lower_whole_;
  std::optional<Program> whole_;
};

// Throws `input-count`. `chosen` says which of `given` each of the first inputs has got.
[[noreturn]] void fail_input_count(std::span<const Input> inputs, std::span<const Given> given,
                                   std::span<const std::optional<size_t>> chosen);

}  // namespace trueshape::diagnose

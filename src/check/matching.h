#pragma once

#include <functional>
#include <unordered_map>

#include "check/bound_model.h"

namespace trueshape::checking {

// Finds an input by its own name, or else by another that it answers to.
class InputFinder {
 public:
  // The inputs must outlive it.
  explicit InputFinder(std::span<const Input> inputs);

  std::span<const Input> inputs() const { return inputs_; }
  std::optional<size_t> find(std::string_view name) const;

 private:
  std::span<const Input> inputs_;
  std::unordered_map<std::string_view, size_t> by_own_name_;
  NameIndex by_any_name_;
};

// Decides which of the data is for which of a program's inputs.
class InputMatcher {
 public:
  // The chosen outputs may not need all of the model's inputs, and data for the others does no
  // harm. `lower_whole` is called only when those have to be known.
  InputMatcher(const Program& program, std::function<Program()> lower_whole)
      : needed_(program.inputs()), lower_whole_(std::move(lower_whole)) {}

  // Throws `input-name` if a name is given that no input of the model answers to.
  void require_known(const std::string& name);

  // For each input, the position of its data in `given`. Data goes by the name that the user gave
  // it, then by its key in its file, and otherwise in the model's order.
  std::vector<size_t> match(std::span<const UserData> given);

 private:
  const InputFinder& all_inputs();

  InputFinder needed_;
  std::function<Program()> lower_whole_;
  std::optional<Program> whole_;
  std::optional<InputFinder> all_;
};

// Throws `input-count`. `chosen` says which of `given` each of the first inputs has got.
[[noreturn]] void fail_input_count(std::span<const Input> inputs, std::span<const UserData> given,
                                   std::span<const std::optional<size_t>> chosen);

}  // namespace trueshape::checking

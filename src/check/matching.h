#pragma once

#include <functional>
#include <unordered_map>

#include "check/bound_model.h"

namespace trueshape::checking {

// Finds an input by its own name, or else by an alias.
class InputFinder {
 public:
  // The inputs must outlive this object.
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
  // The chosen outputs may not need all of the model's inputs, and data for the others is ignored.
  // `lower_whole` lowers the whole model, and is called only if those other inputs must be known.
  InputMatcher(const Program& program, std::function<Program()> lower_whole)
      : needed_(program.inputs()), lower_whole_(std::move(lower_whole)) {}

  // Throws `input-name` if `name` is not empty and matches no input of the model.
  void require_known(const std::string& name);

  // For each input, the position of its data in `given`. Data is matched by the name that the user
  // gave it, then by its key in its file, and otherwise in the model's order.
  std::vector<size_t> match(std::span<const UserData> given);

 private:
  const InputFinder& all_inputs();

  InputFinder needed_;
  std::function<Program()> lower_whole_;
  std::optional<Program> whole_;
  std::optional<InputFinder> all_;
};

// Throws `input-count`. `chosen` holds the position in `given` that was matched to each input.
[[noreturn]] void fail_input_count(std::span<const Input> inputs, std::span<const UserData> given,
                                   std::span<const std::optional<size_t>> chosen);

// Whether a file's key is meant as a name. NumPy's arr_0, arr_1 and so on give only an order.
inline bool is_chosen_key(std::string_view key) { return !key.empty() && !key.starts_with("arr_"); }

}  // namespace trueshape::checking

// Filling a model's inputs with values, by a recipe.
#pragma once

#include <random>

#include "check/samples/input_uses.h"
#include "check/samples/sample.h"

namespace trueshape::checking {

struct SampleRecipe {
  // The preferred free sizes. They are adjusted if the model's requirements need it.
  int64_t batch = 1;
  int64_t size = 32;
  // Added from each free size to the next, so that swapped axes are noticed.
  int64_t size_step = 0;

  // Values other than ids lie in [low, high).
  double low = 0;
  double high = 1;
  // A bit for each input that is a single bool.
  unsigned switches = 0;
  bool is_padded = false;
  // Ignores how the inputs are used, so integers are not treated as ids and strings are empty.
  bool is_plain = false;
};

// Makes samples from a recipe. Each sample takes the next unused ids of each table.
class SampleMaker {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the samples are meant to repeat
  SampleMaker(const BoundModel& bound_model, const Program* other_model)
      : bound_model_(bound_model), other_model_(other_model) {}

  // Sets the recipe of the samples to come. Throws if an input has no rank.
  void follow(const SampleRecipe& recipe);
  Sample make();

  // The model lowered at the shapes of the current recipe.
  const Program& program() const { return *program_; }
  bool has_padding() const;
  // How many more samples are needed to use every id.
  int64_t samples_left() const;

 private:
  // The ids of one table, in the order that they are used.
  struct IdQueue {
    std::vector<int64_t> first;  // the ids to use before all others
    int64_t used = 0;
  };

  Tensor make_input(size_t input);
  void put_id(Tensor& tensor, int64_t element, size_t choice, std::optional<double> padding);
  int64_t draw(size_t choice);
  void pad(Tensor& tensor, const InputUse& use, size_t input) const;
  int64_t ids_in_a_sample(size_t choice) const;

  const BoundModel& bound_model_;
  const Program* other_model_;
  SampleRecipe recipe_;
  std::optional<Program> program_;
  InputUses uses_;
  std::vector<IdQueue> queues_;
  int64_t padded_samples_ = 0;
  std::mt19937 random_;
};

// Whether an input is one that SampleRecipe::switches sets.
bool is_switch(const Input& input);

}  // namespace trueshape::checking

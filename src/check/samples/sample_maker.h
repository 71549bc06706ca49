// Filling a model's inputs with values, by a recipe.
#pragma once

#include <random>

#include "check/samples/input_uses.h"
#include "check/samples/sample.h"

namespace trueshape::checking {

struct SampleRecipe {
  // The free sizes, which move as far as the model's requirements make them.
  int64_t batch = 1;
  int64_t size = 32;
  int64_t size_step = 0;  // from each free size to the next, so that none can pass for another

  // Values that are no ids lie in [low, high).
  double low = 0;
  double high = 1;
  // A bit for each input that is a single bool.
  unsigned switches = 0;
  bool is_padded = false;
  // Takes no notice of how inputs are used: whole numbers are 0 or 1, and strings are empty.
  bool is_plain = false;
};

// It goes on through each table from one sample to the next.
class SampleMaker {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the samples are meant to repeat
  SampleMaker(const BoundModel& bound_model, const Program* other_model)
      : bound_model_(bound_model), other_model_(other_model) {}

  // Sets the recipe of the samples to come. Throws if an input has no rank.
  void follow(const SampleRecipe& recipe);
  Sample make();

  // The model at the shapes of those samples.
  const Program& program() const { return *program_; }
  bool has_padding() const;
  // How many more of them it takes until every id has been used.
  int64_t samples_left() const;

 private:
  // The ids of one choice, in the order that they are used.
  struct IdQueue {
    std::vector<int64_t> first;  // those that go before the others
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

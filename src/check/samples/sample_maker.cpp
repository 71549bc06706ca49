#include "check/samples/sample_maker.h"

#include <cmath>
#include <numeric>

#include "check/analysis.h"
#include "check/requirements.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/integers.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/gather.h"

namespace trueshape::checking {
namespace {

constexpr int64_t kWordsInText = 6;

std::vector<ReportedShape> choose_shapes(const Program& program, const SampleRecipe& recipe) {
  Extents sizes(program.graph().symbols().count(), recipe.size);
  for (const Input& input : program.inputs()) {
    if (input.value.is_opaque()) throw Error(lack_of_shape(input, Severity::kError));
    int64_t size = recipe.size;
    for (const Dim& free : input.value.shape() | std::views::drop(1)) {
      if (free.as_symbol()) sizes[*free.as_symbol()] = std::exchange(size, size + recipe.size_step);
    }
  }
  for (const Input& input : program.inputs()) {
    if (input.value.rank() == 0) continue;
    if (const auto batch = input.value.dim(0).as_symbol()) sizes[*batch] = recipe.batch;
  }
  // If no sizes meet the requirements, keep these, so that checking them reports the fault.
  sizes = Requirements(program).nearest(sizes).value_or(sizes);
  std::vector<ReportedShape> shapes;
  for (const Input& input : program.inputs()) {
    Extents extents;
    for (const Dim& size : input.value.shape()) extents.push_back(size.evaluate(sizes));
    shapes.push_back(reported(to_shape(extents)));
  }
  return shapes;
}

// The distance of each row of `table` from the same row of the most similar table in `other_model`.
std::vector<double> distances_of_rows(Value table, const Program& other_model) {
  std::vector<double> nearest;
  const Tensor ours = table.constant();
  const auto total = [](const std::vector<double>& all) {
    return std::accumulate(all.begin(), all.end(), 0.0);
  };
  for_each_node(other_model.graph().main(), [&](const Node& node) {
    if (!node.as<ops::Gather>() || !node.inputs[0].is_constant() ||
        static_extents(node.inputs[0].shape()) != ours.extents() ||
        !is_float(node.inputs[0].dtype())) {
      return;
    }
    const Tensor theirs = node.inputs[0].constant();
    std::vector<double> distances(ours.extent(0));
    const int64_t width = ours.size() / ours.extent(0);
    for (int64_t i = 0; i < ours.size(); ++i) {
      const double distance = std::abs(load<double>(ours, i) - load<double>(theirs, i));
      distances[i / width] += std::isnan(distance) ? HUGE_VAL : distance;
    }
    if (nearest.empty() || total(distances) < total(nearest)) nearest = std::move(distances);
  });
  return nearest;
}

// The rows of `table` that differ in `other_model`, with the largest difference first.
std::vector<int64_t> rows_that_differ(Value table, const Program& other_model) {
  constexpr size_t kEnough = 16;
  if (!is_float(table.dtype())) return {};
  const std::vector<double> distances = distances_of_rows(table, other_model);
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(distances); ++row) {
    if (distances[row] > 0) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](int64_t row) { return distances[row]; });
  rows.resize(std::min(rows.size(), kEnough));
  return rows;
}

// Steps of this length visit every row once, and spread the first few over the whole table.
int64_t stride_through(int64_t rows) {
  auto stride = static_cast<int64_t>(0.618 * static_cast<double>(rows));
  while (std::gcd(stride, rows) != 1) ++stride;
  return stride;
}

// The key at `index`. The index after the last key gives an out-of-vocabulary word.
std::string word_at(const Tensor& keys, int64_t index) {
  return index < keys.size() ? keys.values<std::string>()[index] : "unheardof";
}

int64_t number_at(const IdTable& choice, int64_t index) {
  constexpr int64_t kUnheardOf = 2039;  // an unlikely key that is still exact as a half float
  if (!choice.keys) return choice.first_id + index;
  return choice.first_id +
         (index < choice.keys.size() ? load<int64_t>(choice.keys, index) : kUnheardOf);
}

// Whether `step` is padding. A third of the steps are: the last, first or middle third, by `turn`.
bool is_padding(int64_t step, int64_t steps, int64_t turn) {
  const int64_t count = std::max<int64_t>(1, steps / 3);
  if (steps == 1) return turn % 3 == 0;
  const int64_t first = turn % 3 == 0 ? steps - count : turn % 3 == 1 ? 0 : (steps - count) / 2;
  return step >= first && step < first + count;
}

}  // namespace

bool is_switch(const Input& input) {
  return input.value.dtype() == DType::kBool && product(input.value.shape()) == 1;
}

void SampleMaker::follow(const SampleRecipe& recipe) {
  recipe_ = recipe;
  uses_ = {};
  program_ = bound_model_.lower_at(choose_shapes(bound_model_.declared(), recipe));
  if (recipe.is_plain) {
    uses_.inputs.resize(program_->inputs().size());
    return;
  }
  uses_ = find_input_uses(*program_);
  for (size_t i = queues_.size(); i < uses_.choices.size(); ++i) {
    const Value table = uses_.choices[i].table;
    queues_.push_back(
        {table && other_model_ ? rows_that_differ(table, *other_model_) : std::vector<int64_t>()});
  }
}

Sample SampleMaker::make() {
  Sample sample;
  for (size_t i = 0; i < uses_.inputs.size(); ++i) {
    sample.push_back(
        {make_input(i), fmt::format("the sample for `{}`", program_->inputs()[i].name)});
  }
  if (recipe_.is_padded) ++padded_samples_;
  return sample;
}

bool SampleMaker::has_padding() const {
  return std::ranges::any_of(uses_.inputs, [](const InputUse& use) { return !!use.padding; });
}

int64_t SampleMaker::samples_left() const {
  int64_t most = 0;
  for (size_t i = 0; i < uses_.choices.size(); ++i) {
    const int64_t left = uses_.choices[i].count + std::ssize(queues_[i].first) - queues_[i].used;
    if (const int64_t each = ids_in_a_sample(i); each > 0)
      most = std::max(most, (left + each - 1) / each);
  }
  return most;
}

int64_t SampleMaker::ids_in_a_sample(size_t choice) const {
  int64_t count = 0;
  for (const InputUse& use : uses_.inputs)
    count += std::ranges::count(use.choices, static_cast<int>(choice));
  return uses_.choices[choice].is_in_text ? count * kWordsInText : count;
}

Tensor SampleMaker::make_input(size_t input) {
  const std::vector<Input>& inputs = program_->inputs();
  const InputUse& use = uses_.inputs[input];
  const DType dtype = inputs[input].value.dtype();
  Tensor tensor(dtype, *static_extents(inputs[input].value.shape()));
  if (is_switch(bound_model_.declared().inputs()[input])) {
    const auto earlier = std::span(bound_model_.declared().inputs()).first(input);
    const auto bit = std::min<int64_t>(31, std::ranges::count_if(earlier, is_switch));
    store<int64_t>(tensor, 0, (recipe_.switches >> bit) & 1U);
    return tensor;
  }
  double low = recipe_.low;
  double high = recipe_.high;
  // uint8 values are taken to be pixels. Other integers may be sizes or ids, so they stay small.
  if (!is_float(dtype) && (high == 1 || dtype == DType::kBool || dtype == DType::kUInt8)) {
    const bool goes_further = low < 0 && dtype != DType::kBool && !recipe_.is_plain;
    high = dtype == DType::kUInt8 ? 256 : goes_further ? 8 : 2;
    low = 0;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!use.choices.empty() && use.choices[i] >= 0) {
      put_id(tensor, i, use.choices[i], use.padding);
    } else if (is_plain(dtype)) {
      const double value = low + ((high - low) * std::ldexp(random_() >> 8, -24));
      store<double>(tensor, i, is_float(dtype) ? value : std::floor(value));
    } else if (dtype == DType::kString && !recipe_.is_plain) {
      // Strings are numerals, which work whether the model hashes, splits or parses them.
      tensor.mutable_values<std::string>()[i] = std::to_string(random_() % 1000);
    }
  }
  if (recipe_.is_padded && use.padding && is_plain(dtype)) pad(tensor, use, input);
  return tensor;
}

void SampleMaker::put_id(Tensor& tensor, int64_t element, size_t choice,
                         std::optional<double> padding) {
  const IdTable& among = uses_.choices[choice];
  if (tensor.dtype() != DType::kString) {
    if (among.keys && !is_plain(among.keys.dtype())) return;
    int64_t id = number_at(among, draw(choice));
    if (padding == static_cast<double>(id)) id = number_at(among, draw(choice));
    store<int64_t>(tensor, element, id);
    return;
  }
  if (among.keys.dtype() != DType::kString) return;
  std::string& text = tensor.mutable_values<std::string>()[element];
  text = word_at(among.keys, draw(choice));
  for (int64_t word = 1; among.is_in_text && word < kWordsInText; ++word)
    text += ' ' + word_at(among.keys, draw(choice));
}

int64_t SampleMaker::draw(size_t choice) {
  IdQueue& queue = queues_[choice];
  const int64_t count = uses_.choices[choice].count;
  const int64_t turn = queue.used++;
  if (turn < std::ssize(queue.first)) return queue.first[turn] % count;
  // Start from the last row, which a faulty conversion is the most likely to lose.
  const auto steps = static_cast<uint64_t>((turn - std::ssize(queue.first)) % count);
  return count - 1 - static_cast<int64_t>(steps * stride_through(count) % count);
}

// Each sequence and each input is padded in a different place, so that mixed-up masks are noticed.
void SampleMaker::pad(Tensor& tensor, const InputUse& use, size_t input) const {
  if (tensor.size() == 0) return;
  const int64_t steps = tensor.rank() > 1 ? tensor.extent(1) : 1;
  const int64_t sequences = tensor.rank() > 0 ? tensor.extent(0) : 1;
  const int64_t width = tensor.size() / sequences / steps;
  const bool has_inner_steps = !use.choices.empty() && width > 1;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t turn =
        (padded_samples_ * sequences) + (i / width / steps) + static_cast<int64_t>(input);
    if (is_padding(i / width % steps, steps, turn) ||
        (has_inner_steps && is_padding(i % width, width, turn))) {
      store<double>(tensor, i, *use.padding);
    }
  }
}

}  // namespace trueshape::checking

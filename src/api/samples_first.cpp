#include "api/samples_first.h"

#include <algorithm>

#include "api/file_of.h"
#include "train/dataset.h"

namespace trueshape {
namespace {

std::vector<Tensor> copies_with_samples_first(std::span<const train::Column> columns) {
  std::vector<Tensor> arrays;
  for (const train::Column& column : columns) {
    const Tensor& array = column.array;
    arrays.push_back((column.layout ? mark_samples_first(array, *column.layout) : array).clone());
  }
  return arrays;
}

}  // namespace

LabelArrays labels_with_samples_first(const Model& model, const Samples& samples,
                                      const Objective& objective, const Options& options) {
  const train::Task task = train::make_task(file_of(model), objective, train::Pass::kEvaluate);
  const train::Dataset dataset = read_dataset(task, options, samples);
  const auto has_layout = [](const train::Column& column) { return column.layout.has_value(); };
  if (std::ranges::none_of(dataset.labels, has_layout)) return {};
  return {copies_with_samples_first(dataset.labels), copies_with_samples_first(dataset.weights)};
}

}  // namespace trueshape

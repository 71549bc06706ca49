#include "api/for_packages.h"

#include <algorithm>
#include <ranges>

#include "api/file_of.h"
#include "train/dataset.h"

namespace trueshape {

std::vector<std::string> structured_output_keys(const Model& model, const Options& options) {
  if (!options.outputs.empty()) return {};
  return file_of(model).document->output_keys();
}

std::vector<Tensor> labels_with_samples_first(const Model& model, const Samples& samples,
                                              const Objective& objective, const Options& options) {
  const train::Task task = train::make_task(file_of(model), objective, train::Pass::kEvaluate);
  const train::Dataset dataset = read_dataset(task, options, samples);
  std::vector<Tensor> tensors;
  if (std::ranges::none_of(dataset.labels,
                           [](const train::Column& each) { return each.layout.has_value(); }))
    return tensors;
  for (const train::Column* column : dataset.columns() | std::views::drop(dataset.inputs.size())) {
    const Tensor& array = column->array;
    tensors.push_back(
        (column->layout ? mark_samples_first(array, *column->layout) : array).clone());
  }
  return tensors;
}

}  // namespace trueshape

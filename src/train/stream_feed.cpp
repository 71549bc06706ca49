#include "train/stream_feed.h"

namespace trueshape::train {
namespace {

// Each compiled step holds all of its activations, so few are kept.
constexpr size_t kCompiledStepsKept = 8;

}  // namespace

Dataset StreamFeed::read(const Samples& batch) {
  std::vector<std::string> names;
  for (const auto& [name, source] : batch.inputs) {
    if (!std::holds_alternative<Tensor>(source))
      fail(Code::kUsage, "a batch is made of arrays in memory, not of files");
    names.push_back(name);
  }
  if (bound_model_ && names == names_)
    return read_next_batch(driver_.task(), options_, batch, bound_model_, layouts_);
  Dataset dataset = read_dataset(driver_.task(), options_, batch);
  bound_model_ = dataset.bound_model;
  layouts_ = dataset.layouts;
  names_ = std::move(names);
  return dataset;
}

bool StreamFeed::has_step_for(const Dataset& batch) const {
  return std::ranges::find(steps_, form_of(batch), &Compiled::form) != steps_.end();
}

void StreamFeed::step(const Dataset& batch) {
  std::shared_ptr<CompiledStep> step = step_for(batch);
  std::vector<Tensor> tensors;
  size_t bytes = 0;
  for (const Column* column : batch.columns()) {
    Tensor& tensor = tensors.emplace_back(column->array.cast(column->dtype));
    // Copy the array, since a rollback may replay the step after the caller changes or frees it.
    if (driver_.pass() == Pass::kTrain && tensor.dtype() == column->array.dtype())
      tensor = tensor.clone();
    bytes += tensor.byte_size();
  }
  auto give = [tensors = std::move(tensors)] { return std::span(tensors); };
  driver_.step({std::move(step), std::move(give), bytes});
}

StreamFeed::Form StreamFeed::form_of(const Dataset& batch) const {
  Form form{.class_weights = driver_.task().class_weights};
  for (const Column* column : batch.columns()) form.shapes.push_back(column->shape);
  return form;
}

std::shared_ptr<CompiledStep> StreamFeed::step_for(const Dataset& batch) {
  Form form = form_of(batch);
  if (const auto known = std::ranges::find(steps_, form, &Compiled::form); known != steps_.end()) {
    steps_.splice(steps_.begin(), steps_, known);
    return known->step;
  }
  if (steps_.size() == kCompiledStepsKept) {
    driver_.forget_steps();
    steps_.pop_back();
  }
  const std::optional<int64_t> size = batch.columns().front()->rows();
  if (!first_size_) first_size_ = size;
  const bool is_odd = size != first_size_ && size > 0;
  steps_.push_front(
      {std::move(form), driver_.compile(batch, {.odd = is_odd ? size : std::nullopt})});
  return steps_.front().step;
}

}  // namespace trueshape::train

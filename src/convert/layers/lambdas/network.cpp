#include "convert/layers/lambdas/network.h"

#include <algorithm>
#include <ranges>

#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {

NoEqual::NoEqual(const Step& step)
    : std::runtime_error(step.is("getitem") ? "this way to index a tensor"
                         : step.is("shape")
                             ? "computing with a size that is free"
                             : fmt::format("this call of `{}`", python_name_of(*step.function))) {}

Sources Network::add(Part part) {
  Sources outputs;
  for (size_t index = 0; index < part.output_count; ++index)
    outputs.push_back({parts_.size(), index});
  parts_.push_back(std::move(part));
  return outputs;
}

Source Network::add(LayerDescription description, const Sources& inputs, DType dtype) {
  const bool is_float32 = target_ == Generation::kTfjs || !is_float(dtype);
  description.config.member("trainable") = true;
  description.config.member("dtype") = is_float32 ? "float32" : trueshape::name_of(dtype);
  keras::Nested<Source> list;
  for (const Source input : inputs) list.items.push_back({input});
  return add({.description = std::move(description),
              .arguments = {inputs.size() == 1 ? list.items.front() : list}})
      .front();
}

Source Network::source_of(Value value) const {
  if (has(value)) return sources_.at(value.id());
  const auto lack = lacks_.find(value.id());
  throw NoEqual(lack != lacks_.end() ? lack->second : "a tensor that does not depend on the input");
}

Source add_reshape(Network& network, Source source, Value x, const Shape& result) {
  Json::Array sizes;
  for (const Dim& size : result | std::views::drop(1))
    sizes.emplace_back(size.is_constant() ? size.value() : -1);
  if (result.empty() || x.rank() == 0 || result.front() != x.dim(0) ||
      std::ranges::count(sizes, Json(-1)) > 1) {
    throw NoEqual("a reshape that changes the batch or has several free sizes");
  }
  return network.add(keras::new_layer::reshape(sizes), {source}, x.dtype());
}

}  // namespace trueshape::converting

#include "convert/layers/lambdas/tfjs_layers.h"

#include <algorithm>
#include <cmath>

#include "convert/layers/lambdas/steps.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

namespace new_layer = keras::new_layer;
using keras::Operand;

class TfjsStepWriter {
 public:
  TfjsStepWriter(Network& network, const Step& step)
      : network_(network), step_(step), result_(step.results.front()) {
    for (const keras::MaskedValue& operand : Operand{.items = step.arguments}.flatten()) {
      // A reshape is written from the shape of its result.
      if (step.is("reshape") && !tensors_.empty()) break;
      sources_.push_back(network.source_of(operand.value));
      tensors_.push_back(operand.value);
    }
    // A layer works on each sample of a batch, and most of them cast to floats.
    require(!tensors_.empty() && is_float(result_.dtype()) && result_.rank() > 0);
    for (const Value x : tensors_)
      require(is_float(x.dtype()) && x.rank() > 0 && x.dim(0) == result_.dim(0));
  }

  Sources write() {
    if (step_.is("split")) return split();
    if (tensors_.size() > 1 || step_.is("concat")) return {merged()};
    if (step_.is("maximum minimum")) return {bounded_by_number()};
    require(step_.arguments[0].leaf.has_value());
    if (step_.is("reshape expand_dims squeeze")) return {shaped(sources_[0], result_.shape())};
    if (step_.is("transpose")) return {permuted(axes(step_.arguments[1]))};
    if (step_.is("reduce_max reduce_mean reduce_min reduce_sum")) return {reduced()};
    if (step_.is("getitem")) return {sliced()};
    return {elementwise()};
  }

 private:
  void require(bool holds) const {
    if (!holds) throw NoEqual(step_);
  }

  double number(const Operand& operand) const {
    require(operand.constant.is_number());
    return operand.constant.as_number();
  }

  int axis(const Json& given) const {
    require(given.is_integer());
    return tensors_[0].resolve_axis(given.as_integer());
  }

  std::vector<int> axes(const Operand& operand) const {
    if (!operand.constant.is_array()) return {axis(operand.constant)};
    std::vector<int> all;
    for (const Json& item : operand.constant.as_array()) all.push_back(axis(item));
    return all;
  }

  Source add(LayerDescription description, const Sources& inputs) {
    return network_.add(std::move(description), inputs);
  }

  Source negated(Source x) { return add(new_layer::rescaling(-1), {x}); }

  Source shaped(Source source, const Shape& shape) {
    require(std::ranges::count(shape.begin() + 1, shape.end(), false, &Dim::is_constant) <= 1);
    return add_reshape(network_, source, tensors_[0], shape);
  }

  Source merged() {
    for (const Value x : tensors_) require(x.rank() == result_.rank());
    if (step_.is("concat")) {
      const int along = axis(step_.arguments[1].constant);
      require(along > 0 && step_.arguments[0].items.size() == sources_.size());
      return sources_.size() == 1 ? sources_[0] : add(new_layer::concatenate(along), sources_);
    }
    require(step_.is("add maximum minimum multiply subtract") && step_.arguments[0].leaf &&
            step_.arguments[1].leaf);
    if (step_.is("subtract")) return add(new_layer::add(), {sources_[0], negated(sources_[1])});
    return add(step_.is("add")        ? new_layer::add()
               : step_.is("multiply") ? new_layer::multiply()
                                      : new_layer::extreme(step_.is("maximum")),
               sources_);
  }

  Source bounded(Source x, double bound, bool is_lower) {
    if (std::isinf(bound) && (bound < 0) == is_lower) return x;
    if (is_lower && bound == 0) return add(new_layer::activation("relu"), {x});
    return add(new_layer::extreme(is_lower), {x, add(new_layer::rescaling(0, bound), {x})});
  }

  Source bounded_by_number() {
    const double bound = number(step_.arguments[step_.arguments[0].leaf ? 1 : 0]);
    return bounded(sources_[0], bound, step_.is("maximum"));
  }

  Source elementwise() {
    const Source x = sources_[0];
    if (step_.is("square") || (step_.is("pow") && number(step_.arguments[1]) == 2))
      return add(new_layer::multiply(), {x, x});
    if (step_.is("abs")) return add(new_layer::extreme(true), {x, negated(x)});
    if (step_.is("clip_by_value")) {
      return bounded(bounded(x, number(step_.arguments[2]), false), number(step_.arguments[1]),
                     true);
    }
    if (step_.is("leaky_relu")) return add(new_layer::leaky_relu(number(step_.arguments[1])), {x});
    if (step_.is("silu")) return add(new_layer::activation("swish"), {x});
    require(step_.is("elu relu relu6 selu sigmoid softplus softsign tanh") ||
            (step_.is("softmax") && axis(step_.arguments[1].constant) == result_.rank() - 1));
    const std::string_view name = step_.function->name;
    return add(new_layer::activation(name.substr(name.find('.') + 1)), {x});
  }

  Source permuted(const std::vector<int>& order) {
    require(!order.empty() && order.front() == 0);
    if (std::ranges::is_sorted(order)) return sources_[0];
    return add(new_layer::permute("", Json::Array(order.begin() + 1, order.end())), sources_);
  }

  // Pools a sequence whose steps are the reduced axes, and whose features are the others.
  Source reduced() {
    const Value x = tensors_[0];
    std::vector<int> order = axes(step_.arguments[1]);
    std::ranges::sort(order);
    require(!order.empty() && order.front() > 0);
    Shape sequence = {x.dim(0), 1, 1};
    for (const int reduced : order) sequence[1] = sequence[1] * x.dim(reduced);
    order.insert(order.begin(), 0);
    for (int kept = 1; kept < x.rank(); ++kept) {
      if (std::ranges::count(order, kept) > 0) continue;
      order.push_back(kept);
      sequence[2] = sequence[2] * x.dim(kept);
    }
    Source y = shaped(permuted(order), sequence);
    if (step_.is("reduce_min")) y = negated(y);
    y = add(step_.is("reduce_max reduce_min") ? new_layer::global_max_pooling(1)
                                              : new_layer::global_average_pooling(1),
            {y});
    if (step_.is("reduce_min")) y = negated(y);
    if (step_.is("reduce_sum")) {
      require(sequence[1].is_constant());
      y = add(new_layer::rescaling(sequence[1].value()), {y});
    }
    return shaped(y, result_.shape());
  }

  // Keeps `count` places of an axis, as the width of an image. `shape` is that of the tensor at
  // `source`, and is changed to that of the result. The result still needs a reshape to it.
  Source cropped(Source source, Shape& shape, int along, int64_t begin, int64_t count) {
    require(along > 0 && count > 0 && static_extents(std::span(shape).subspan(1)));
    const Shape image = {shape[0], product(Shape(shape.begin() + 1, shape.begin() + along)),
                         shape[along], product(Shape(shape.begin() + along + 1, shape.end()))};
    const int64_t after = std::exchange(shape[along], count).value() - begin - count;
    return add(new_layer::crop_width(begin, after), {shaped(source, image)});
  }

  // The first place and the number of places that an integer or a slice selects.
  std::pair<int64_t, int64_t> selection(const Json& entry, const Dim& size) const {
    require(size.is_constant() && (entry["step"].is_null() || entry["step"] == Json(1)));
    const auto place = [&](const Json& given, int64_t fallback) {
      const int64_t index = given.is_null() ? fallback : given.as_integer();
      return std::clamp<int64_t>(index < 0 ? index + size.value() : index, 0, size.value());
    };
    if (entry.is_integer()) return {place(entry, 0), 1};
    const int64_t begin = place(entry["start"], 0);
    return {begin, place(entry["stop"], size.value()) - begin};
  }

  Source sliced() {
    const Json& key = step_.arguments[1].constant;
    require(key.is_array());
    Shape shape = tensors_[0].shape();
    Source y = sources_[0];
    int along = -1;
    for (const Json& entry : key.as_array()) {
      if (entry.is_null()) continue;
      ++along;
      const auto is_open = [](const auto& bound) { return bound.second.is_null(); };
      if (entry.is_object() && std::ranges::all_of(entry.as_object(), is_open)) continue;
      const auto [begin, count] = selection(entry, shape.at(along));
      y = cropped(y, shape, along, begin, count);
    }
    return shaped(y, result_.shape());
  }

  Sources split() {
    const int along = axis(step_.arguments[2].constant);
    Sources parts;
    int64_t begin = 0;
    for (const Value part : step_.results) {
      require(part.dim(along).is_constant());
      Shape shape = tensors_[0].shape();
      const Source crop = cropped(sources_[0], shape, along, begin, part.dim(along).value());
      parts.push_back(shaped(crop, shape));
      begin += part.dim(along).value();
    }
    return parts;
  }

  Network& network_;
  const Step& step_;
  Value result_;
  Values tensors_;  // the operands that are not numbers
  Sources sources_;
};

}  // namespace

Sources add_tfjs_layers(Network& network, const Step& step) {
  return TfjsStepWriter(network, in_library(step, keras::Library::kTensorFlow)).write();
}

}  // namespace trueshape::converting

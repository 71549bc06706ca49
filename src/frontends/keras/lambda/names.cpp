#include "frontends/keras/lambda/names.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "core/base/word_list.h"
#include "frontends/keras/lambda/formulas.h"
#include "frontends/keras/lambda/operators.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras::lambda {
namespace {

constexpr size_t kLongestPath = 200;

// Pairs of another name and the one that the tables use.
constexpr std::string_view kOtherModuleNames =
    "tensorflow:tf tf.compat.v2:tf K.tf:tf tf.keras:keras tf_keras:keras numpy:np backend:K "
    "keras.backend:K K.backend:K keras.ops:ops K.ops:ops keras.activations:activations";
constexpr std::string_view kOtherFunctionNames =
    "tf.divide:tf.truediv tf.mod:tf.floormod tf.swish:tf.silu "
    "tf.lrn:tf.local_response_normalization "
    "tf.random_normal:tf.random.normal tf.random_uniform:tf.random.uniform "
    "tf.image.resize_images:tf.compat.v1.image.resize "
    "tf.compat.v1.image.resize_images:tf.compat.v1.image.resize "
    "tf.image.resize_bicubic:tf.compat.v1.image.resize_bicubic "
    "tf.image.resize_bilinear:tf.compat.v1.image.resize_bilinear "
    "tf.image.resize_nearest_neighbor:tf.compat.v1.image.resize_nearest_neighbor "
    "ops.abs:ops.absolute ops.amax:ops.max ops.amin:ops.min ops.swish:ops.silu "
    "ops.hard_swish:ops.hard_silu ops.true_divide:ops.divide ops.ones:tf.ones ops.zeros:tf.zeros "
    "activations.sigmoid:tf.sigmoid activations.softplus:tf.softplus activations.tanh:tf.tanh "
    "activations.softsign:tf.softsign activations.swish:tf.silu activations.silu:tf.silu "
    "activations.selu:tf.selu activations.exponential:tf.exp";

std::string renamed(const std::string& name, std::string_view pairs) {
  for (const std::string_view pair : tensorflow::words_of(pairs)) {
    const size_t colon = pair.find(':');
    if (pair.substr(0, colon) == name) return std::string(pair.substr(colon + 1));
  }
  return name;
}

Object member_of_module(const std::string& module, const std::string& name) {
  if (is_among(module, "tf tf.dtypes np") && parse_dtype(name) &&
      name_of(*parse_dtype(name)) == name)
    return text(name);
  if (is_among(module, "tf np") && name == "newaxis") return {};
  if (is_among(module, "np math")) {
    if (name == "pi") return real(std::numbers::pi);
    if (name == "e") return real(std::numbers::e);
    if (name == "inf") return real(std::numeric_limits<double>::infinity());
  }
  if (module == "tf.image.ResizeMethod") {
    if (name == "BILINEAR") return text("bilinear");
    if (name == "BICUBIC") return text("bicubic");
    if (name == "NEAREST_NEIGHBOR") return text("nearest");
  }
  if (module.size() > kLongestPath) refuse("uses `{}`, which is not supported", module);
  return text(renamed(fmt::format("{}.{}", module, name), kOtherModuleNames), Kind::kName);
}

Object method(const Object& owner, const std::string& name) {
  return {.kind = Kind::kMethod, .text = name, .items = {owner}};
}

}  // namespace

Object global_named(const std::string& name, Generation generation) {
  // Before Keras 3, `ops` was some other module.
  const bool is_module = is_among(name, "K backend keras math np numpy tensorflow tf tf_keras") ||
                         (name == "ops" && generation == Generation::kKeras3);
  if (!is_module && !find_formula(name))
    refuse("uses the global `{}`, which the file does not hold", name);
  return text(renamed(name, kOtherModuleNames), Kind::kName);
}

Object module_named(const std::string& name) {
  size_t dot = name.find('.');
  const std::string package = name.substr(0, dot);
  if (!is_among(package, "keras math numpy tensorflow tf_keras"))
    refuse("imports `{}`, which the file does not hold", name);
  Object module = text(renamed(package, kOtherModuleNames), Kind::kName);
  while (dot != std::string::npos && module.is(Kind::kName)) {
    const size_t start = dot + 1;
    dot = name.find('.', start);
    module = member_of_module(module.text, name.substr(start, dot - start));
  }
  return module;
}

Object attribute(Tracer& tracer, const Object& owner, const std::string& name) {
  if (owner.is(Kind::kName)) return member_of_module(owner.text, name);
  if (owner.is_tensor()) {
    if (name == "shape" || name == "_keras_shape") return sizes_of(tracer, owner);
    if (name == "dtype") return text(name_of(owner.tensor.dtype()));
    if (name == "ndim") return integer(owner.tensor.rank());
    if (name == "get_shape") return method(owner, name);
  }
  // A tuple stands for a TensorShape too, and an integer for a Dimension of TensorFlow 1.
  if (owner.is(Kind::kTuple)) {
    if (name == "as_list") return method(owner, name);
    if (name == "rank" || name == "ndims") return integer(std::ssize(owner.items));
    if (std::ranges::count(owner.keys, name) > 0)
      return owner.items[std::ranges::find(owner.keys, name) - owner.keys.begin()];
  }
  if (owner.is(Kind::kInteger) && name == "value") return owner;
  refuse("uses the attribute `{}` of {}", name, describe(owner));
}

Object call_object(Tracer& tracer, const Object& function, Given given) {
  if (function.is(Kind::kMethod) && given.values.empty()) {
    const Object& owner = function.items.front();
    return owner.is_tensor() ? sizes_of(tracer, owner) : sequence(owner.items);
  }
  if (function.is(Kind::kName)) {
    const std::string name = renamed(without_package(function.text), kOtherFunctionNames);
    if (const Formula* formula = find_formula(name))
      return formula->apply(tracer, std::move(given), function.text);
    if (const Signature* signature = find_signature(name)) {
      return tracer.apply(*signature,
                          lambda::bind(signature->parameters, std::move(given), function.text));
    }
  }
  refuse("calls {}, which is not supported", describe(function));
}

}  // namespace trueshape::keras::lambda

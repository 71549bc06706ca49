// EinsumDense: a kernel and a bias whose shapes follow from an equation.
#include <algorithm>
#include <map>

#include "core/ops/math/einsum.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

constexpr std::string_view kEllipsis = "...";

// The letters of one term of the equation. An ellipsis may come before or after them.
struct Subscripts {
  explicit Subscripts(std::string_view text) : is_at_end(text.starts_with(kEllipsis)) {
    std::erase(letters = text, '.');
  }

  // The axis of letter `i` in a tensor of `rank` axes.
  int64_t axis(size_t i, int64_t rank) const { return i + (is_at_end ? rank - letters.size() : 0); }

  std::string letters;
  bool is_at_end;
};

struct Equation {
  Subscripts input;
  Subscripts kernel;
  Subscripts output;
};

Equation equation_of(const LayerCall& call) {
  const std::string text = call.config.text("equation");
  const size_t comma = text.find(',');
  const size_t arrow = text.find("->");
  if (arrow == std::string::npos || comma > arrow) call.config.reject("equation");
  return {Subscripts(text.substr(0, comma)), Subscripts(text.substr(comma + 1, arrow - comma - 1)),
          Subscripts(text.substr(arrow + 2))};
}

// The size of each letter. "output_shape" lists those of the output, but not the batch.
std::map<char, Dim> sizes_of(const LayerCall& call, const Equation& equation, Value x) {
  const std::string& inputs = equation.input.letters;
  require_min_rank(x, static_cast<int>(inputs.size()), "the input");
  std::map<char, Dim> sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    sizes[inputs[i]] = x.dim(equation.input.axis(i, x.rank()));
  }
  const Json& setting = call.config["output_shape"];
  const Json::Array declared = setting.is_array() ? setting.as_array() : Json::Array{setting};
  const bool has_elided_batch = equation.input.is_at_end && x.rank() > std::ssize(inputs);
  const std::string& outputs = equation.output.letters;
  for (size_t i = 0, letter = has_elided_batch ? 0 : 1;
       i < declared.size() && letter < outputs.size(); ++i, ++letter) {
    if (declared[i].is_null()) continue;
    const Dim size = declared[i].as_integer();
    const Dim& known = sizes.try_emplace(outputs[letter], size).first->second;
    call.graph().require_equal(known, size, "an axis of size {0} must have size {1}");
  }
  return sizes;
}

Value einsum_dense(const LayerCall& call) {
  const Value x = call.float_input();
  const Equation equation = equation_of(call);
  const std::map<char, Dim> sizes = sizes_of(call, equation, x);
  Shape kernel_shape;
  for (const char letter : equation.kernel.letters) {
    if (!sizes.contains(letter)) fail(Code::kInvalidOp, "nothing gives the size of `{}`", letter);
    kernel_shape.push_back(sizes.at(letter));
  }
  const Value kernel = call.adapted_weight("kernel", kernel_shape);
  const Value y = ops::einsum(call.config.text("equation"), {x, kernel});
  if (!call.config.has("bias_axes")) return call.activate(y);

  const std::string& outputs = equation.output.letters;
  ops::Axes axes;
  for (const char letter : call.config.text("bias_axes")) {
    if (outputs.find(letter) == std::string::npos) call.config.reject("bias_axes");
    axes.push_back(equation.output.axis(outputs.find(letter), y.rank()));
  }
  if (axes.empty()) call.config.reject("bias_axes");
  const Shape spaced = ones_except(y, axes);
  const Shape bias_shape(spaced.begin() + std::ranges::min(axes), spaced.end());
  return call.activate(y + call.weight("bias", bias_shape));
}

void einsum_dense_weights(WeightSpecs& specs) {
  specs.learnt("kernel").learnt("bias", !specs.setting("bias_axes").is_null()).lora();
}

}  // namespace

LayerDefinitions einsum_dense_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "EinsumDense", .expand = einsum_dense, .weights = einsum_dense_weights},
  };
  return kLayers;
}

}  // namespace trueshape::keras

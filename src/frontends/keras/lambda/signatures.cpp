#include "frontends/keras/lambda/signatures.h"

#include <algorithm>

#include "core/base/word_list.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras::lambda {
namespace {

// Functions that have the same parameters. A list of parameters may stop early, and a call that
// needs the rest is then refused.
struct Family {
  // Pairs such as "math.add:Add". One side is empty if the other has no counterpart.
  std::string_view functions;
  std::string_view tensorflow_parameters;
  std::string_view keras_parameters;
};

constexpr Family kFamilies[] = {
    {"math.abs:Absolute math.acos:Arccos math.acosh:Arccosh math.asin:Arcsin math.asinh:Arcsinh "
     "math.atan:Arctan math.atanh:Arctanh math.ceil:Ceil math.cos:Cos math.cosh:Cosh math.erf:Erf "
     "math.exp:Exp math.expm1:Expm1 math.floor:Floor math.is_finite:Isfinite math.is_inf:Isinf "
     "math.is_nan:Isnan math.log:Log math.log1p:Log1p math.log_sigmoid:LogSigmoid "
     "math.logical_not:LogicalNot math.negative:Negative math.reciprocal:Reciprocal "
     "math.rsqrt:Rsqrt math.sigmoid:Sigmoid math.sign:Sign math.sin:Sin math.sinh:Sinh "
     "math.sqrt:Sqrt math.square:Square math.tan:Tan math.tanh:Tanh math.erfc: math.lgamma: "
     ":HardSigmoid :HardSilu :HardTanh :Log10 :Log2 :Ravel",
     "*x", "*x"},
    {"nn.relu:Relu nn.relu6:Relu6 nn.selu:Selu nn.silu:Silu math.softplus:Softplus "
     "nn.softsign:Softsign",
     "*features", "*x"},
    {"math.round:Round", "*x", "*x ~decimals=0"},
    {"nn.elu:Elu", "*features", "*x ~alpha=1"},
    {"nn.gelu:Gelu", "*features approximate=false", "*x approximate=true"},
    {"nn.leaky_relu:LeakyRelu", "*features alpha=0.2", "*x negative_slope=0.2"},
    {"nn.log_softmax:LogSoftmax nn.softmax:Softmax", "*logits axis|dim=-1", "*x axis=-1"},

    {"math.add:Add math.divide_no_nan:DivideNoNan math.equal:Equal "
     "math.floordiv:FloorDivide math.floormod:Mod math.greater:Greater "
     "math.greater_equal:GreaterEqual "
     "math.less:Less math.less_equal:LessEqual math.logical_and:LogicalAnd "
     "math.logical_or:LogicalOr math.logical_xor:LogicalXor math.maximum:Maximum "
     "math.minimum:Minimum math.multiply:Multiply math.not_equal:NotEqual math.pow:Power "
     "math.subtract:Subtract math.truediv:Divide :Dot :Outer",
     "*x *y", "*x1 *x2"},
    {"math.atan2:Arctan2", "*y *x", "*x1 *x2"},
    {"clip_by_value:Clip", "*t *clip_value_min *clip_value_max", "*x x_min x_max"},
    {"where:Where", "condition *x *y", "@condition *x1 *x2"},
    {"cast:Cast", "x dtype", "@x dtype"},
    {"convert_to_tensor:", "value dtype=null"},
    {"stop_gradient:StopGradient", "input", "@variable"},

    {"math.reduce_all:All math.reduce_any:Any math.reduce_logsumexp:Logsumexp math.reduce_max:Max "
     "math.reduce_mean:Mean math.reduce_min:Min math.reduce_prod:Prod math.reduce_std:Std "
     "math.reduce_sum:Sum math.reduce_variance:Var :Median",
     "*input_tensor axis|reduction_indices=null keepdims|keep_dims=false",
     "*x axis=null keepdims=false"},
    {"math.argmax:Argmax math.argmin:Argmin", "input axis|dimension=0",
     "@x axis=null ~keepdims=false"},
    {"math.cumprod:Cumprod math.cumsum:Cumsum", "*x axis=0 ~exclusive=false ~reverse=false",
     "*x axis=null ~dtype=null"},
    {"argsort:Argsort sort:Sort", "values axis=-1 ~direction=\"ASCENDING\"", "@x axis=-1"},
    {"math.top_k:TopK", "input k=1 sorted=true", "@x k sorted=true"},
    {":Normalize", "", "*x axis=-1 order=2 epsilon=null"},

    {"linalg.matmul:Matmul", "*a *b", "*x1 *x2"},
    {"tensordot:Tensordot", "*a *b axes", "*x1 *x2 axes=2"},
    {":Einsum", "", "subscripts +operands"},

    {"shape:", "input out_type=null"},
    {"reshape:Reshape", "tensor shape", "@x newshape"},
    {"expand_dims:ExpandDims", "input axis|dim", "@x axis"},
    {"squeeze:Squeeze", "input axis|squeeze_dims=null", "@x axis=null"},
    {"transpose:Transpose", "a perm=null", "@x axes=null"},
    {":Swapaxes", "", "@x axis1 axis2"},
    {":Moveaxis", "", "@x source destination"},
    {"reverse:Flip", "tensor axis", "@x axis=null"},
    {"roll:Roll", "input shift axis", "@x shift axis=null"},
    {"broadcast_to:BroadcastTo", "input shape", "@x shape"},
    {"tile:Tile", "input multiples", "@x repeats"},
    {"repeat:Repeat", "input repeats axis=null", "@x repeats axis=null"},
    {"pad:Pad", "*tensor paddings mode=\"constant\" *constant_values=null",
     "*x pad_width mode=\"constant\" *constant_values=null"},
    {"concat:Concatenate", "*values axis", "*xs axis=0"},
    {"stack:Stack", "*values axis=0", "*x axis=0"},
    {"split:Split", "value num_or_size_splits axis=0", "@x indices_or_sections axis=0"},
    {"unstack:Unstack", "value num=null axis=0", "@x num=null axis=0"},

    {"__operators__.getitem:GetItem", "tensor slice_spec", "@x @key"},
    {"slice:", "input_ begin size"},
    {"gather:Take", "params indices ~validate_indices=null axis=0", "@x @indices axis=null"},
    {"gather_nd:", "params indices batch_dims=0"},
    {":TakeAlongAxis", "", "@x @indices axis=null"},
    {"one_hot:OneHot", "indices depth ~on_value=null ~off_value=null axis=-1 dtype=null",
     "@x num_classes axis=-1 dtype=null"},
    {"sequence_mask:", "lengths maxlen=null dtype=null"},

    {"ones_like:OnesLike zeros_like:ZerosLike", "input dtype=null", "@x dtype=null"},
    {"ones: zeros:", "shape dtype=null"},
    {"range:", "start limit=null delta=1 dtype=null"},
    {"nn.dropout:", "x rate noise_shape=null seed=null"},
    {"random.normal:", "shape mean=0.0 stddev=1.0 dtype=null seed=null"},
    {"random.uniform:", "shape minval=0.0 maxval=null dtype=null seed=null"},

    {"image.resize:Resize", "images size method=\"bilinear\"",
     "@images size interpolation=\"bilinear\""},
    {"compat.v1.image.resize:", "images size method=0 align_corners=false"},
    {"compat.v1.image.resize_bicubic: compat.v1.image.resize_bilinear: "
     "compat.v1.image.resize_nearest_neighbor:",
     "images size align_corners=false"},
    {"image.rgb_to_grayscale:RGBToGrayscale", "*images", "*images"},
    {"image.flip_left_right: image.flip_up_down: image.grayscale_to_rgb: image.hsv_to_rgb: "
     "image.per_image_standardization: image.rgb_to_hsv:",
     "images|image"},
    {"nn.depth_to_space:DepthToSpace nn.space_to_depth:SpaceToDepth", "input block_size",
     "@x block_size"},
    {"nn.local_response_normalization:", "input depth_radius=5 bias=1 alpha=1 beta=0.5"},
};

using Signatures = std::map<std::string, Signature, std::less<>>;

Signatures index_signatures() {
  Signatures all;
  const auto add = [&](Library library, std::string_view name, std::string_view parameters) {
    if (name.empty()) return static_cast<Signature*>(nullptr);
    const std::string key = library == Library::kKerasOps
                                ? "ops." + to_snake_case(name)
                                : without_package(fmt::format("tf.{}", name));
    return &(all[key] = {library, name, parse_parameters(parameters)});
  };
  for (const Family& family : kFamilies) {
    for (const std::string_view pair : tensorflow::words_of(family.functions)) {
      const size_t colon = pair.find(':');
      Signature* left =
          add(Library::kTensorFlow, pair.substr(0, colon), family.tensorflow_parameters);
      Signature* right = add(Library::kKerasOps, pair.substr(colon + 1), family.keras_parameters);
      if (left) left->counterpart = right;
      if (right) right->counterpart = left;
    }
  }
  return all;
}

bool answers_to(const Parameter& parameter, const std::string& keyword) {
  std::string names(parameter.names);
  std::ranges::replace(names, '|', ' ');
  return keyword.find(' ') == std::string::npos && is_among(keyword, names);
}

}  // namespace

Parameters parse_parameters(std::string_view words) {
  Parameters parameters;
  for (std::string_view word : tensorflow::words_of(words)) {
    Parameter& parameter = parameters.emplace_back();
    parameter.is_spread = word.front() == '+';
    parameter.shares_dtype = parameter.is_spread || word.front() == '*';
    parameter.is_operand = parameter.shares_dtype || word.front() == '@';
    parameter.is_unmatched = word.front() == '~';
    if (parameter.is_operand || parameter.is_unmatched) word.remove_prefix(1);
    const size_t equals = word.find('=');
    parameter.names = word.substr(0, equals);
    if (equals != std::string_view::npos)
      parameter.fallback = Json::parse(Bytes("a default", std::string(word.substr(equals + 1))));
  }
  return parameters;
}

Objects bind(const Parameters& parameters, Given given, std::string_view function) {
  const size_t positional = given.values.size() - given.keywords.size();
  if (positional > parameters.size())
    refuse("gives `{}` more arguments than Trueshape supports", function);
  std::vector<std::optional<Object>> bound(parameters.size());
  std::move(given.values.begin(), given.values.begin() + positional, bound.begin());
  for (size_t i = 0; i < given.keywords.size(); ++i) {
    const std::string& keyword = given.keywords[i];
    if (keyword == "name") continue;
    const auto found = std::ranges::find_if(
        parameters, [&](const Parameter& parameter) { return answers_to(parameter, keyword); });
    if (found == parameters.end() || bound[found - parameters.begin()])
      refuse("gives `{}` the argument `{}`, which is not supported", function, keyword);
    bound[found - parameters.begin()] = std::move(given.values[positional + i]);
  }
  Objects values;
  for (const Parameter& parameter : parameters) {
    std::optional<Object>& value = bound[values.size()];
    if (!value && !parameter.fallback)
      refuse("calls `{}` without `{}`", function, parameter.name());
    values.push_back(value ? std::move(*value) : object_of(*parameter.fallback));
  }
  return values;
}

const Signature* find_signature(std::string_view name) {
  static const Signatures all = index_signatures();
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

std::string without_package(std::string name) {
  for (const std::string_view package :
       {"tf.__operators__.", "tf.dtypes.", "tf.linalg.", "tf.math.", "tf.nn.", "ops.image.",
        "ops.linalg.", "ops.nn.", "ops.numpy."}) {
    const size_t dot = package.find('.');
    if (name.starts_with(package)) return name.erase(dot, package.size() - dot - 1);
  }
  return name;
}

std::string python_name_of(const Signature& signature) {
  if (signature.library == Library::kTensorFlow) return fmt::format("tf.{}", signature.name);
  return "keras.ops." + to_snake_case(signature.name);
}

}  // namespace trueshape::keras::lambda

#include "convert/tfjs_support.h"

#include "core/base/word_list.h"

namespace trueshape::tfjs {
namespace {

#include "convert/tfjs_names.inc"

constexpr std::string_view kActivations =
    "elu gelu hard_sigmoid linear log_softmax mish relu relu6 selu sigmoid softmax softplus "
    "softsign swish tanh";

}  // namespace

bool has_op(std::string_view op) { return is_among(op, kOps); }

bool has_layer(std::string_view class_name) { return is_among(class_name, kLayers); }

bool has_activation(std::string_view name) { return is_among(name, kActivations); }

}  // namespace trueshape::tfjs

#include "io/containers/protobuf/example.h"

#include "core/base/elements.h"
#include "io/containers/protobuf/message.h"

namespace trueshape::protobuf {
namespace {

const Schema& schema() {
  static const Schema types(R"(
    message BytesList { value 1 bytes* }
    message FloatList { value 1 float* }
    message Int64List { value 1 int64* }
    message Feature { string 1 BytesList  float32 2 FloatList  int64 3 Int64List }
    message Entry { key 1 bytes  value 2 Feature }
    message Features { feature 1 Entry* }
    message Example { features 1 Features* })");
  return types;
}

}  // namespace

Example::Example(const Bytes& encoded) {
  // Concatenated Examples parse as one, in which the last value of each feature counts.
  for (const Message& features : Message(schema()["Example"], encoded).messages("features")) {
    for (const Message& entry : features.messages("feature")) {
      features_[entry.text("key")] = entry.bytes("value");
    }
  }
}

Tensor Example::feature(std::string_view key, DType dtype) const {
  const auto found = features_.find(key);
  if (found == features_.end() || found->second.size() == 0) return {};
  const Message feature(schema()["Feature"], found->second);
  if (!feature.has(name_of(dtype))) {
    const FieldType* held = feature.type().find(feature.fields().back().number);
    fail(Code::kInputDtype, "the feature `{}` of an Example holds {}, not {}", key,
         held != nullptr ? held->name : "something else", dtype);
  }
  const Message list = feature.message(name_of(dtype));
  if (dtype == DType::kString) {
    const std::vector<std::string> values = list.texts("value");
    return make_strings({std::ssize(values)}, values);
  }
  if (dtype == DType::kFloat32) {
    const std::vector<double> values = list.reals("value");
    return make_floats(dtype, {std::ssize(values)}, values);
  }
  const std::vector<int64_t> values = list.integers("value");
  return make_integers(dtype, {std::ssize(values)}, values);
}

}  // namespace trueshape::protobuf

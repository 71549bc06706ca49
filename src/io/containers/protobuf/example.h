// Reading tf.train.Example, the records of named features that served models often take.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape::protobuf {

class Example {
 public:
  // The features stay bytes until they are asked for.
  explicit Example(const Bytes& encoded);

  // A vector of strings, float32 or int64; null if the feature is missing or has no type. One of
  // another type is a finding.
  Tensor feature(std::string_view key, DType dtype) const;

 private:
  std::unordered_map<std::string_view, Bytes> features_;
};

}  // namespace trueshape::protobuf

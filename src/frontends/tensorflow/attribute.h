// The attributes of a TensorFlow node.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/stored_tensor.h"
#include "io/containers/protobuf/tensor_proto.h"

namespace trueshape::tensorflow {

using protobuf::DeclaredShape;

// An AttrValue. It stays encoded until it is read, so it is written back unchanged.
class Attribute {
 public:
  Attribute() = default;
  explicit Attribute(Bytes encoded) : encoded_(std::move(encoded)) {}
  explicit Attribute(const protobuf::Message& value) : encoded_({}, value.encode()) {}

  Attribute(bool value);
  Attribute(int64_t value);
  template <std::signed_integral T>
  Attribute(T value) : Attribute(int64_t{value}) {}
  Attribute(double value);
  Attribute(const std::string& value);
  Attribute(const char* value) : Attribute(std::string(value)) {}
  Attribute(DType value);
  Attribute(const std::vector<int64_t>& values);
  Attribute(const std::vector<std::string>& values);
  Attribute(const std::vector<DType>& values);
  // The tensor's elements are not read until the attribute has to be encoded.
  Attribute(StoredTensor value);
  static Attribute of_shape(const DeclaredShape& shape);

  // Each is a `bad-file` finding if the attribute is of another kind.
  bool flag() const;
  int64_t integer() const;
  double real() const;
  std::string text() const;
  DType dtype() const;  // kUnknown for a type that Trueshape lacks
  DeclaredShape shape() const;
  StoredTensor tensor() const;
  std::string function() const;

  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;
  std::vector<std::string> texts() const;
  std::vector<DType> dtypes() const;
  std::vector<DeclaredShape> shapes() const;
  std::vector<std::string> functions() const;

  protobuf::Message message() const;
  Bytes encode() const;

 private:
  protobuf::Message holding(std::string_view field, std::string_view description) const;
  protobuf::Message list() const { return message().message("list"); }

  Bytes encoded_;
  std::shared_ptr<const StoredTensor> tensor_;  // in place of encoded_
};

using Attributes = std::map<std::string, Attribute, std::less<>>;

}  // namespace trueshape::tensorflow

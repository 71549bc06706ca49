// TensorFlow's messages for types, shapes and tensors, which graphs and checkpoints share.
#pragma once

#include <optional>
#include <string>

#include "core/base/stored_tensor.h"
#include "io/containers/protobuf/message.h"

namespace trueshape::protobuf {

// DataType, TensorShapeProto and TensorProto.
const Schema& tensor_schema();

// Values of DataType that name no DType.
constexpr int64_t kResourceType = 20;
constexpr int64_t kVariantType = 21;

// A reference type gives its base type, and one that Trueshape lacks gives kUnknown.
DType dtype_from_number(int64_t data_type);
int64_t number_of(DType dtype);
// "DT_QINT8".
std::string name_of_data_type(int64_t data_type);

// A shape as a file declares it: -1 for an unknown size, and nothing for an unknown rank.
using DeclaredShape = std::optional<Extents>;

DeclaredShape read_shape(const Message& shape);
Message write_shape(const DeclaredShape& shape);

// A type that Trueshape lacks is an `unsupported-op` finding.
StoredTensor read_tensor(const Message& tensor);
Message write_tensor(const Tensor& tensor);

}  // namespace trueshape::protobuf

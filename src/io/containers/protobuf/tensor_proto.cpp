#include "io/containers/protobuf/tensor_proto.h"

#include <algorithm>
#include <array>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::protobuf {
namespace {

constexpr std::string_view kSchema = R"(
enum DataType { DT_INVALID DT_FLOAT DT_DOUBLE DT_INT32 DT_UINT8 DT_INT16 DT_INT8 DT_STRING
  DT_COMPLEX64 DT_INT64 DT_BOOL DT_QINT8 DT_QUINT8 DT_QINT32 DT_BFLOAT16 DT_QINT16 DT_QUINT16
  DT_UINT16 DT_COMPLEX128 DT_HALF DT_RESOURCE DT_VARIANT DT_UINT32 DT_UINT64 DT_FLOAT8_E5M2
  DT_FLOAT8_E4M3FN DT_FLOAT8_E4M3FNUZ DT_FLOAT8_E4M3B11FNUZ DT_FLOAT8_E5M2FNUZ DT_INT4 DT_UINT4
  DT_FLOAT_REF=101 DT_DOUBLE_REF DT_INT32_REF DT_UINT8_REF DT_INT16_REF DT_INT8_REF DT_STRING_REF
  DT_COMPLEX64_REF DT_INT64_REF DT_BOOL_REF DT_QINT8_REF DT_QUINT8_REF DT_QINT32_REF
  DT_BFLOAT16_REF DT_QINT16_REF DT_QUINT16_REF DT_UINT16_REF DT_COMPLEX128_REF DT_HALF_REF
  DT_RESOURCE_REF DT_VARIANT_REF DT_UINT32_REF DT_UINT64_REF }
message Dim { size 1 int64  name 2 string }
message TensorShapeProto { dim 2 Dim*  unknown_rank 3 bool }
message DtypeAndShape { dtype 1 DataType  shape 2 TensorShapeProto }
message ResourceHandleProto { device 1 string  container 2 string  name 3 string
  hash_code 4 uint64  maybe_type_name 5 string  dtypes_and_shapes 6 DtypeAndShape* }
message VariantTensorDataProto { type_name 1 string  metadata 2 bytes  tensors 3 TensorProto* }
message TensorProto { dtype 1 DataType  tensor_shape 2 TensorShapeProto  version_number 3 int32
  tensor_content 4 bytes  float_val 5 float*  double_val 6 double*  int_val 7 int32*
  string_val 8 bytes*  scomplex_val 9 float*  int64_val 10 int64*  bool_val 11 bool*
  dcomplex_val 12 double*  half_val 13 int32*  resource_handle_val 14 ResourceHandleProto*
  variant_val 15 VariantTensorDataProto*  uint32_val 16 uint32*  uint64_val 17 uint64*
  float8_val 18 bytes }
)";

struct Encoding {
  int64_t data_type;
  std::string_view field;  // of TensorProto, for elements that are listed one by one
};

// In the order of DType.
constexpr std::array<Encoding, 15> kEncodings = {{{19, "half_val"},
                                                  {14, "half_val"},
                                                  {1, "float_val"},
                                                  {2, "double_val"},
                                                  {6, "int_val"},
                                                  {5, "int_val"},
                                                  {3, "int_val"},
                                                  {9, "int64_val"},
                                                  {4, "int_val"},
                                                  {17, "int_val"},
                                                  {22, "uint32_val"},
                                                  {23, "uint64_val"},
                                                  {10, "bool_val"},
                                                  {8, "scomplex_val"},
                                                  {7, "string_val"}}};

constexpr int64_t kReferenceOffset = 100;

// Quantised types are plain integers; the ops that read them are given the range beside them.
constexpr std::pair<int64_t, DType> kQuantized[] = {{11, DType::kInt8},
                                                    {12, DType::kUInt8},
                                                    {13, DType::kInt32},
                                                    {15, DType::kInt16},
                                                    {16, DType::kUInt16}};

Tensor listed_elements(const Message& proto, DType dtype) {
  const std::string_view field = kEncodings[static_cast<size_t>(dtype)].field;
  const auto count = [](const auto& values) { return static_cast<int64_t>(values.size()); };
  if (dtype == DType::kString) {
    const std::vector<std::string> values = proto.texts(field);
    return make_strings({count(values)}, values);
  }
  // Halves are listed as bit patterns and complex numbers as pairs, so both are reinterpreted.
  Tensor parts;
  if (proto.type()[field].kind >= Kind::kFloat) {
    const std::vector<double> values = proto.reals(field);
    parts = make_floats(is_float(dtype) ? dtype : DType::kFloat32, {count(values)}, values);
  } else {
    const std::vector<int64_t> values = proto.integers(field);
    parts = make_integers(is_float(dtype) ? DType::kUInt16 : dtype, {count(values)}, values);
  }
  const auto elements = static_cast<int64_t>(parts.byte_size() / size_of(dtype));
  return Tensor::view(dtype, {elements}, parts.data(), std::make_shared<Tensor>(parts));
}

// If fewer elements are listed than the shape has, the last one is repeated.
Tensor expand_listed(const Message& proto, DType dtype, const Extents& extents) {
  const Tensor listed = listed_elements(proto, dtype);
  Tensor tensor(dtype, extents);
  if (listed.size() == 0) return tensor;
  if (listed.size() < tensor.size()) {
    fill_elements(tensor, listed.rows(listed.size() - 1, listed.size()));
  }
  copy_elements(listed, 0, tensor, 0, std::min(listed.size(), tensor.size()));
  return tensor;
}

// Strings are packed as all their lengths, and then all their bytes.
Tensor unpack_strings(const Bytes& content, const Extents& extents, int64_t count) {
  ByteReader reader(content);
  std::vector<uint64_t> lengths;
  while (lengths.size() < count) lengths.push_back(reader.read_varint());
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const uint64_t length : lengths) strings.emplace_back(reader.text(length));
  return make_strings(extents, std::move(strings));
}

}  // namespace

const Schema& tensor_schema() {
  static const Schema schema(kSchema);
  return schema;
}

DType dtype_from_number(int64_t data_type) {
  for (const auto& [number, dtype] : kQuantized) {
    if (number == data_type) return dtype;
  }
  const auto found =
      std::ranges::find(kEncodings, data_type % kReferenceOffset, &Encoding::data_type);
  return found == kEncodings.end() ? DType::kUnknown
                                   : static_cast<DType>(found - kEncodings.begin());
}

int64_t number_of(DType dtype) {
  if (dtype == DType::kUnknown) return 0;
  return dtype == DType::kList ? kVariantType : kEncodings[static_cast<size_t>(dtype)].data_type;
}

std::string name_of_data_type(int64_t data_type) {
  return spell_integer(tensor_schema()["TensorProto"]["dtype"], data_type);
}

DeclaredShape read_shape(const Message& shape) {
  if (shape.integer("unknown_rank") != 0) return std::nullopt;
  Extents extents;
  for (const Message& dim : shape.messages("dim")) {
    extents.push_back(std::max<int64_t>(dim.integer("size"), -1));
  }
  return extents;
}

Message write_shape(const DeclaredShape& shape) {
  Message proto(tensor_schema()["TensorShapeProto"]);
  if (!shape) return proto.add_integer("unknown_rank", 1);
  for (const int64_t extent : *shape)
    proto.add("dim", proto.blank("dim").add_integer("size", extent));
  return proto;
}

StoredTensor read_tensor(const Message& tensor) {
  const DType dtype = dtype_from_number(tensor.integer("dtype"));
  if (dtype == DType::kUnknown) {
    fail(Code::kUnsupportedOp, "tensors of type {} are not supported",
         name_of_data_type(tensor.integer("dtype")));
  }
  const DeclaredShape extents = read_shape(tensor.message("tensor_shape"));
  if (!extents || std::ranges::count(*extents, -1) > 0) {
    fail(Code::kBadFile, "a stored tensor has an unknown size");
  }
  const Bytes content = tensor.bytes("tensor_content");
  if (content.size() == 0) {
    return {dtype, *extents, [=] { return expand_listed(tensor, dtype, *extents); }};
  }
  if (dtype != DType::kString) return {dtype, *extents, content};
  return {dtype, *extents,
          [=] { return unpack_strings(content, *extents, element_count(*extents)); }};
}

Message write_tensor(const Tensor& tensor) {
  Message proto(tensor_schema()["TensorProto"]);
  proto.add_integer("dtype", number_of(tensor.dtype()));
  proto.add("tensor_shape", write_shape(tensor.extents()));
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.values<std::string>()) proto.add("string_val", text);
  } else if (tensor.size() > 0) {
    proto.add("tensor_content", std::string(tensor.data<char>(), tensor.byte_size()));
  }
  return proto;
}

}  // namespace trueshape::protobuf

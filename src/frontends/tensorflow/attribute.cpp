#include "frontends/tensorflow/attribute.h"

#include "frontends/tensorflow/schema.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

const protobuf::Type& value_type() {
  static const protobuf::Type& type = schema()["AttrValue"];
  return type;
}

Message blank() { return Message(value_type()); }

template <class T, class Add>
Message list_of(const std::vector<T>& values, const Add& add) {
  Message list = blank().blank("list");
  for (const T& value : values) add(list, value);
  return blank().add("list", list);
}

}  // namespace

Attribute::Attribute(bool value) : Attribute(blank().add_integer("b", value ? 1 : 0)) {}
Attribute::Attribute(int64_t value) : Attribute(blank().add_integer("i", value)) {}
Attribute::Attribute(double value) : Attribute(blank().add_real("f", value)) {}
Attribute::Attribute(const std::string& value) : Attribute(blank().add("s", value)) {}
Attribute::Attribute(DType value)
    : Attribute(blank().add_integer("type", protobuf::number_of(value))) {}
Attribute::Attribute(const std::vector<int64_t>& values)
    : Attribute(list_of(values, [](Message& list, int64_t i) { list.add_integer("i", i); })) {}
Attribute::Attribute(const std::vector<std::string>& values)
    : Attribute(list_of(values, [](Message& list, const std::string& s) { list.add("s", s); })) {}
Attribute::Attribute(const std::vector<DType>& values)
    : Attribute(list_of(values, [](Message& list, DType dtype) {
        list.add_integer("type", protobuf::number_of(dtype));
      })) {}
Attribute::Attribute(StoredTensor value)
    : tensor_(std::make_shared<const StoredTensor>(std::move(value))) {}

Attribute Attribute::of_shape(const DeclaredShape& shape) {
  return Attribute(blank().add("shape", protobuf::write_shape(shape)));
}

Message Attribute::message() const {
  if (!tensor_) return Message(value_type(), encoded_);
  return blank().add("tensor", protobuf::write_tensor(tensor_->read()));
}

Bytes Attribute::encode() const { return tensor_ ? Bytes({}, message().encode()) : encoded_; }

// Early writers omit a zero value, so an empty AttrValue is accepted as any kind.
Message Attribute::holding(std::string_view field, std::string_view description) const {
  Message value = message();
  if (!value.has(field) && !value.fields().empty()) {
    fail(Code::kBadFile, "an attribute should be {}, but is {:.80}", description,
         protobuf::to_json(value).dump());
  }
  return value;
}

bool Attribute::flag() const { return holding("b", "true or false").integer("b") != 0; }
int64_t Attribute::integer() const { return holding("i", "an integer").integer("i"); }
double Attribute::real() const {
  const Message value = message();
  return value.has("i") ? static_cast<double>(value.integer("i"))
                        : holding("f", "a number").real("f");
}
std::string Attribute::text() const { return std::string(holding("s", "a string").text("s")); }
DType Attribute::dtype() const {
  return protobuf::dtype_from_number(holding("type", "a type").integer("type"));
}
DeclaredShape Attribute::shape() const {
  return protobuf::read_shape(holding("shape", "a shape").message("shape"));
}
StoredTensor Attribute::tensor() const {
  if (tensor_) return *tensor_;
  return protobuf::read_tensor(holding("tensor", "a tensor").message("tensor"));
}
std::string Attribute::function() const {
  return std::string(holding("func", "a function").message("func").text("name"));
}

std::vector<int64_t> Attribute::integers() const { return list().integers("i"); }
std::vector<double> Attribute::reals() const { return list().reals("f"); }
std::vector<std::string> Attribute::texts() const { return list().texts("s"); }

std::vector<DType> Attribute::dtypes() const {
  std::vector<DType> dtypes;
  for (const int64_t number : list().integers("type")) {
    dtypes.push_back(protobuf::dtype_from_number(number));
  }
  return dtypes;
}

std::vector<DeclaredShape> Attribute::shapes() const {
  std::vector<DeclaredShape> shapes;
  for (const Message& shape : list().messages("shape"))
    shapes.push_back(protobuf::read_shape(shape));
  return shapes;
}

std::vector<std::string> Attribute::functions() const {
  std::vector<std::string> names;
  for (const Message& function : list().messages("func")) names.emplace_back(function.text("name"));
  return names;
}

}  // namespace trueshape::tensorflow

#include "frontends/keras/lambda/object.h"

#include <algorithm>

#include "frontends/keras/settings.h"

namespace trueshape::keras::lambda {
namespace {

Object saved_sequence(const Json& items, Kind kind) {
  // NumPy's scalars are saved as arrays too.
  if (!items.is_array()) return object_of(items);
  Object list = sequence({}, kind);
  for (const Json& item : items.as_array()) list.items.push_back(object_of(item));
  return list;
}

}  // namespace

double Object::as_number() const {
  if (!is_number()) refuse("has {} in place of a number", describe(*this));
  return is_whole() ? static_cast<double>(integer) : real;
}

int64_t Object::as_integer() const {
  if (!is(Kind::kInteger)) refuse("has {} in place of an integer", describe(*this));
  return integer;
}

Value Object::as_tensor() const {
  if (!is_tensor()) refuse("has {} in place of a tensor", describe(*this));
  return tensor;
}

Object object_of(const Json& saved) {
  if (saved.is_null()) return {};
  if (saved.is_bool()) return boolean(saved.as_bool());
  if (saved.is_integer()) return integer(saved.as_integer());
  if (saved.is_number()) return real(saved.as_number());
  if (saved.is_string()) return text(saved.as_string());
  if (saved.is_array()) return saved_sequence(saved, Kind::kList);
  const Json& wrapper = saved["class_name"];
  if (wrapper == Json("__tuple__")) return saved_sequence(unwrapped(saved), Kind::kTuple);
  if (wrapper == Json("__numpy__")) return saved_sequence(unwrapped(saved), Kind::kArray);
  if (saved["type"] == Json("ndarray")) return saved_sequence(saved["value"], Kind::kArray);
  return unknown("a saved Python object");
}

size_t weight_of(const Object& object) {
  size_t weight = 1 + object.text.size() / sizeof(Object);
  for (const std::string& key : object.keys) weight += key.size() / sizeof(Object);
  for (const Object& item : object.items) weight += weight_of(item);
  return weight;
}

int depth_of(const Object& object) {
  int deepest = 0;
  for (const Object& item : object.items) deepest = std::max(deepest, depth_of(item) + 1);
  return deepest;
}

std::string describe(const Object& object) {
  switch (object.kind) {
    case Kind::kNone:
      return "None";
    case Kind::kEllipsis:
      return "an ellipsis";
    case Kind::kBool:
      return "a boolean";
    case Kind::kInteger:
      return "an integer";
    case Kind::kReal:
      return "a float";
    case Kind::kText:
      return "a string";
    case Kind::kBytes:
      return "bytes";
    case Kind::kTuple:
      return "a tuple";
    case Kind::kList:
      return "a list";
    case Kind::kDictionary:
      return "a dictionary";
    case Kind::kSlice:
      return "a slice";
    case Kind::kArray:
      return "a NumPy array";
    case Kind::kName:
    case Kind::kMethod:
      return fmt::format("`{}`", object.text);
    case Kind::kTensor:
      return fmt::format("a tensor of {}", object.tensor.dtype());
    case Kind::kUnknown:
      break;
  }
  return object.text;
}

}  // namespace trueshape::keras::lambda

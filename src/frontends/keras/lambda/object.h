// A value of Python, as far as a Lambda can have one.
#pragma once

#include "core/base/fail.h"
#include "core/ir/value.h"
#include "io/containers/json.h"

namespace trueshape::keras::lambda {

struct Object;
using Objects = std::vector<Object>;

struct Object {
  enum class Kind : uint8_t {
    kNone,
    kEllipsis,
    kBool,
    kInteger,
    kReal,
    kText,
    kBytes,
    kTuple,
    kList,
    kDictionary,
    kSlice,   // `items` has the start, the stop and the step
    kArray,   // of NumPy, with its rows in `items`
    kName,    // of a module, or of something in one: "tf.nn.relu"
    kMethod,  // `text` is its name, and `items` has its object
    kTensor,
    kUnknown,  // any use of it is refused; `text` says what it is
  };

  Kind kind = Kind::kNone;
  int64_t integer = 0;
  double real = 0;
  std::string text;
  Objects items;
  std::vector<std::string> keys;  // of a dictionary, or the fields of a named tuple
  Value tensor;

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_none() const { return is(Kind::kNone); }
  bool is_tensor() const { return is(Kind::kTensor); }
  bool is_sequence() const { return is(Kind::kTuple) || is(Kind::kList); }
  // Python's booleans are integers too.
  bool is_whole() const { return is(Kind::kInteger) || is(Kind::kBool); }
  bool is_number() const { return is_whole() || is(Kind::kReal); }
  // These refuse an object of another kind.
  double as_number() const;
  int64_t as_integer() const;
  Value as_tensor() const;

  bool operator==(const Object&) const = default;
};

using Kind = Object::Kind;

inline Object boolean(bool value) { return {.kind = Kind::kBool, .integer = value ? 1 : 0}; }
inline Object integer(int64_t value) { return {.kind = Kind::kInteger, .integer = value}; }
inline Object real(double value) { return {.kind = Kind::kReal, .real = value}; }
inline Object text(std::string_view value, Kind kind = Kind::kText) {
  return {.kind = kind, .text = std::string(value)};
}
inline Object unknown(std::string_view what) { return text(what, Kind::kUnknown); }
inline Object sequence(Objects items, Kind kind = Kind::kList) {
  return {.kind = kind, .items = std::move(items)};
}
inline Object tensor(Value value) { return {.kind = Kind::kTensor, .tensor = value}; }

// Reads a value that Keras saved in a configuration.
Object object_of(const Json& saved);

// Roughly the cost of copying the object, counted in objects.
size_t weight_of(const Object& object);
// How deeply its items nest.
int depth_of(const Object& object);

// For messages: "a list", "`tf.nn`".
std::string describe(const Object& object);

// Throws `unsupported-op`. The text says what the function does that Trueshape cannot follow, and
// continues the words "its function".
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(Code::kUnsupportedOp, "its function {}", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace trueshape::keras::lambda

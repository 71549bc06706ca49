#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "report/interface.h"
#include "trueshape/tensor.h"

namespace trueshape::bindings {

// Reads and makes the values of the language that calls the engine. python/module.cpp, js/addon.cpp
// and js/wasm/exports.cpp each implement it, and none of them depends on any particular call.
class Host {
 public:
  // One of the language's values. It is valid at least as long as the host that gave it lives.
  using Value = void*;

  struct List {
    size_t length;
  };
  struct Object {};
  using Content = std::variant<bool, int64_t, double, std::string, List, Object>;
  using Scalar = std::variant<std::nullptr_t, bool, int64_t, double, std::string_view>;

  struct Member {
    const char* name;
    Value value;
  };

  explicit Host(report::Interface interface) : interface_(interface) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  // Findings give their advice in this interface's terms.
  report::Interface interface() const { return interface_; }

  // Whether the value is None, null or undefined.
  virtual bool is_absent(Value value) = 0;
  // Returns the value's content. A value that is none of the other kinds is an Object.
  virtual Content open(Value value) = 0;
  virtual Value item(Value list, size_t index) = 0;
  // Absent if the object has no such member.
  virtual Value member(Value object, const char* name) = 0;
  // Empty if the value is no tensor. The result may use the value's memory in place.
  virtual std::optional<Tensor> tensor(Value value) = 0;

  virtual Value make_scalar(Scalar scalar) = 0;
  virtual Value make_list(std::span<const Value> items) = 0;
  virtual Value make_object(std::span<const Member> members) = 0;
  virtual Value make_tensor(const Tensor& tensor) = 0;

 private:
  report::Interface interface_;
};

}  // namespace trueshape::bindings

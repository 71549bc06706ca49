#include "io/containers/json_tensor.h"

#include <algorithm>

#include "core/base/elements.h"

namespace trueshape {
namespace {

// Both ends are tested, since a string at only one end might be an "n/a" among numbers.
bool starts_and_ends_with_text(const Json& lists) {
  const auto is_filled = [](const Json* json) {
    return json->is_array() && !json->as_array().empty();
  };
  const Json* first = &lists;
  const Json* last = &lists;
  while (is_filled(first)) first = &first->as_array().front();
  while (is_filled(last)) last = &last->as_array().back();
  return first->is_string() && last->is_string();
}

class Flattener {
 public:
  Flattener(const Json& lists, const Bytes& file, std::string_view name)
      : file_(file), name_(name) {
    // The first element at each depth sets the shape.
    for (const Json* first = &lists; first->is_array(); first = first->as_array().data()) {
      extents_.push_back(std::ssize(first->as_array()));
      if (extents_.back() == 0) break;
    }
    holds_text_ = starts_and_ends_with_text(lists);
    collect(lists);
  }

  Tensor tensor() const {
    const auto all = [&](auto is_kind) {
      return !leaves_.empty() && std::ranges::all_of(leaves_, is_kind);
    };
    Tensor tensor(holds_text_              ? DType::kString
                  : all(&Json::is_bool)    ? DType::kBool
                  : all(&Json::is_integer) ? DType::kInt64
                                           : DType::kFloat64,
                  extents_);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const Json& leaf = *leaves_[i];
      if (leaf.is_string()) {
        tensor.mutable_data<std::string>()[i] = leaf.as_string();
      } else if (leaf.is_bool()) {
        store<int64_t>(tensor, i, leaf.as_bool() ? 1 : 0);
      } else {
        leaf.is_integer() ? store(tensor, i, leaf.as_integer())
                          : store(tensor, i, leaf.as_number());
      }
    }
    return tensor;
  }

 private:
  void collect(const Json& value) {
    if (index_.size() == extents_.size()) {
      add_leaf(value);
      return;
    }
    const int64_t length = extents_[index_.size()];
    if (!value.is_array() || value.as_array().size() != length) {
      refuse(value, fmt::format("a list of {}, as in the first row,", length));
    }
    index_.push_back(0);
    for (const Json& element : value.as_array()) {
      collect(element);
      ++index_.back();
    }
    index_.pop_back();
  }

  void add_leaf(const Json& value) {
    if (holds_text_ ? !value.is_string() : !value.is_number() && !value.is_bool()) {
      refuse(value, holds_text_ ? "text" : "a number");
    }
    leaves_.push_back(&value);
  }

  [[noreturn]] void refuse(const Json& value, std::string_view needed) const {
    std::string place(name_);
    for (const int64_t i : index_) place += fmt::format("[{}]", i);
    file_.fail("{} is {}, where {} is needed", place.empty() ? "the document" : place,
               value.is_array() ? fmt::format("a list of {}", value.as_array().size())
                                : value.dump().substr(0, 40),
               needed);
  }

  const Bytes& file_;
  std::string_view name_;
  Extents extents_;
  bool holds_text_ = false;
  Extents index_;
  std::vector<const Json*> leaves_;
};

}  // namespace

Tensor tensor_from_json(const Json& lists, const Bytes& file, std::string_view name) {
  return Flattener(lists, file, name).tensor();
}

}  // namespace trueshape

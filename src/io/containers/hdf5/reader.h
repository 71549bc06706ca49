// Reading HDF5 files: all that h5py and Keras write. Nothing is parsed until it is asked for, and
// whatever is wrong with a file is a `bad-file` finding.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/base/function_ref.h"
#include "core/base/stored_tensor.h"

namespace trueshape::hdf5 {

bool has_signature(const Bytes& file);

// A group or a dataset. Copies are cheap and keep the file alive.
class Object {
 public:
  // The root group.
  static Object open(const Bytes& file);

  // "/model_weights/dense"; the root's is "/".
  const std::string& path() const;
  bool is_dataset() const;

  // `path` is relative to this group, and may have several steps: "dense/kernel:0".
  std::optional<Object> find(std::string_view path) const;
  // Like find(), but what is missing is a finding.
  Object at(std::string_view path) const;
  // Visits everything below this group, each group before its members.
  void visit(FunctionRef<void(const Object&)> visitor) const;

  // A dataset's elements, used in place where the file allows it.
  StoredTensor data() const;

  std::vector<std::string> attribute_names() const;
  std::optional<Tensor> attribute(std::string_view name) const;
  // An attribute that holds a list of strings. h5py stores an empty list as floats.
  std::optional<std::vector<std::string>> texts(std::string_view name) const;

 private:
  struct State;

  explicit Object(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::optional<Object> member(std::string_view name, int& soft_links) const;
  std::optional<Object> follow(std::string_view path, int& soft_links) const;
  void visit(FunctionRef<void(const Object&)> visitor, uint64_t& budget) const;

  std::shared_ptr<const State> state_;
};

}  // namespace trueshape::hdf5

#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

Value OpCall::input(int index) const {
  const int position = index < 0 ? index + input_count() : index;
  if (position < 0 || position >= input_count()) {
    fail(Code::kInvalidOp, "it has only {}", count_of(input_count(), "input"));
  }
  return inputs_[position];
}

const Attribute& OpCall::attribute(std::string_view name) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) fail(Code::kInvalidOp, "the attribute `{}` is missing", name);
  return found->second;
}

DType OpCall::dtype(std::string_view name) const {
  const DType dtype = attribute(name).dtype();
  if (dtype == DType::kUnknown) {
    fail(Code::kUnsupportedOp, "the type {} is not supported",
         protobuf::name_of_data_type(attribute(name).message().integer("type")));
  }
  return dtype;
}

bool OpCall::flag(std::string_view name, bool fallback) const {
  return has(name) ? attribute(name).flag() : fallback;
}

int64_t OpCall::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

double OpCall::real(std::string_view name, double fallback) const {
  return has(name) ? real(name) : fallback;
}

std::string OpCall::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? text(name) : std::string(fallback);
}

DType OpCall::dtype(std::string_view name, DType fallback) const {
  return has(name) ? dtype(name) : fallback;
}

std::vector<int64_t> OpCall::integers(std::string_view name, std::vector<int64_t> fallback) const {
  return has(name) ? integers(name) : std::move(fallback);
}

std::vector<double> OpCall::reals(std::string_view name) const {
  return has(name) ? attribute(name).reals() : std::vector<double>();
}

std::vector<std::string> OpCall::texts(std::string_view name) const {
  return has(name) ? attribute(name).texts() : std::vector<std::string>();
}

std::vector<DType> OpCall::dtypes(std::string_view name) const {
  return has(name) ? attribute(name).dtypes() : std::vector<DType>();
}

std::vector<DeclaredShape> OpCall::shapes(std::string_view name) const {
  return has(name) ? attribute(name).shapes() : std::vector<DeclaredShape>();
}

DeclaredShape OpCall::shape(std::string_view name) const {
  return has(name) ? attribute(name).shape() : std::nullopt;
}

}  // namespace trueshape::tensorflow

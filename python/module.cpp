// trueshape._native: moves strings and NumPy arrays to the bridge and back.
#include <chrono>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include "bridge/handle.h"
#include "cli/program.h"
#include "trueshape/finding.h"

namespace trueshape {
namespace {

namespace nb = nanobind;
using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Kind = nb::dlpack::dtype_code;

nb::dlpack::dtype numpy_type(DType dtype) {
  const Kind kind = dtype == DType::kBool        ? Kind::Bool
                    : dtype == DType::kComplex64 ? Kind::Complex
                    : is_float(dtype)            ? Kind::Float
                    : is_unsigned(dtype)         ? Kind::UInt
                                                 : Kind::Int;
  return {static_cast<uint8_t>(kind), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

// The array must outlive it. Of the two 16-bit floats, NumPy has the first.
Tensor view_of(const Array& array) {
  for (auto dtype = DType::kFloat16; is_plain(dtype);
       dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (array.dtype() != numpy_type(dtype)) continue;
    return Tensor::view(dtype, {array.shape_ptr(), array.shape_ptr() + array.ndim()}, array.data(),
                        nullptr);
  }
  throw nb::type_error("the engine has no such dtype");
}

std::string string_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

// Strings travel as (shape, [bytes, ...]).
Tensor strings_of(const nb::tuple& pair) {
  Extents extents;
  for (const nb::handle size : nb::cast<nb::tuple>(pair[0]))
    extents.push_back(nb::cast<int64_t>(size));
  Tensor tensor(DType::kString, std::move(extents));
  const auto items = nb::cast<nb::list>(pair[1]);
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.mutable_data<std::string>()[i] = string_of(items[i]);
  return tensor;
}

nb::object to_python(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBFloat16) return to_python(tensor.cast(DType::kFloat32));
  if (tensor.dtype() == DType::kString) {
    nb::list shape;
    nb::list items;
    for (const int64_t size : tensor.extents()) shape.append(size);
    for (const std::string& item : tensor.values<std::string>())
      items.append(nb::bytes(item.data(), item.size()));
    return nb::make_tuple(shape, items);
  }
  if (!is_plain(tensor.dtype())) throw nb::type_error("a list of tensors cannot be an output");
  auto* kept = new Tensor(tensor);
  const nb::capsule owner(kept, [](void* unused) noexcept { delete static_cast<Tensor*>(unused); });
  const std::vector<size_t> shape(tensor.extents().begin(), tensor.extents().end());
  return nb::ndarray<nb::numpy>(kept->mutable_data(), shape.size(), shape.data(), owner, nullptr,
                                numpy_type(tensor.dtype()))
      .cast();
}

nb::tuple call(bridge::Handle& handle, std::string_view verb, std::string_view arguments,
               const nb::list& objects) {
  std::vector<Array> arrays;
  std::vector<Tensor> tensors;
  for (const nb::handle object : objects) {
    tensors.push_back(nb::isinstance<nb::tuple>(object)
                          ? strings_of(nb::borrow<nb::tuple>(object))
                          : view_of(arrays.emplace_back(nb::cast<Array>(object, false))));
  }

  // Taking the GIL may mean waiting for another thread, so it is not done after every batch.
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenLooks(50);
  const auto look_for_signals = [last = Clock::now()]() mutable {
    if (Clock::now() - last < kBetweenLooks) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw Error({.code = Code::kUsage, .message = "interrupted"});
    last = Clock::now();
  };
  bridge::Answer answer;
  {
    const nb::gil_scoped_release no_gil;
    answer = handle.call(verb, arguments, tensors, look_for_signals);
  }
  if (PyErr_Occurred()) throw nb::python_error();

  nb::list results;
  for (const Tensor& tensor : answer.tensors) results.append(to_python(tensor));
  return nb::make_tuple(std::string_view(answer.json), results);
}

int run_program(const nb::list& line) {
  std::vector<std::string> words;
  for (const nb::handle word : line) words.push_back(string_of(word));
  const nb::gil_scoped_release no_gil;
  return cli::run_program(words);
}

}  // namespace
}  // namespace trueshape

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's choice
NB_MODULE(_native, module) {
  namespace nb = nanobind;
  using trueshape::bridge::Handle;
  // A model that a global or a daemon thread holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::class_<Handle>(module, "Handle")
      .def(nb::init<>())
      .def(nb::init<const Handle&>(), nb::call_guard<nb::gil_scoped_release>())
      .def("call", trueshape::call);
  module.def("run_program", trueshape::run_program);
  module.attr("version") = TRUESHAPE_VERSION;
}

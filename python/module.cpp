// trueshape._native: moves strings and NumPy arrays to the bridge and back.
#include <chrono>
#include <thread>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include "bindings/fork_gate.h"
#include "bindings/handle.h"
#include "cli/program.h"
#include "trueshape/finding.h"

namespace trueshape {
namespace {

namespace nb = nanobind;
using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Kind = nb::dlpack::dtype_code;
using bindings::ForkGate;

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

// While Python is shutting down, it ends a thread that asks for the GIL by unwinding its stack,
// which C++ does not survive. Such a thread sleeps here until the process is gone. Were this
// inlined into a destructor, the unwinding would abort before it came to that.
[[gnu::noinline]] void take_gil(PyThreadState* thread) {
  struct Trap {
    bool is_set = true;
    ~Trap() {
      while (is_set) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } trap;
  PyEval_RestoreThread(thread);
  trap.is_set = false;
}

// While it lives, other threads may run Python, and a fork waits.
class InEngine {
 public:
  InEngine() { enter(); }
  InEngine(const InEngine&) = delete;
  InEngine& operator=(const InEngine&) = delete;
  ~InEngine() { leave(); }

  // For a long call, at a point where it holds no lock. It lets a fork happen, and throws if a
  // signal's handler has raised.
  void pause() {
    // Taking the GIL may mean waiting for another thread, so it is not done after every batch.
    constexpr std::chrono::milliseconds kBetweenPauses(50);
    if (Clock::now() - since_ < kBetweenPauses) return;
    leave();
    const bool is_interrupted = PyErr_CheckSignals() != 0;
    enter();
    if (is_interrupted) throw Error({.code = Code::kUsage, .message = "interrupted"});
  }

 private:
  using Clock = std::chrono::steady_clock;

  void enter() {
    thread_ = PyEval_SaveThread();
    ForkGate::shared().enter();
    since_ = Clock::now();
  }

  void leave() {
    ForkGate::shared().leave();
    take_gil(thread_);
  }

  PyThreadState* thread_ = nullptr;
  Clock::time_point since_;
};

void close_gate() {
  PyThreadState* thread = PyEval_SaveThread();
  ForkGate::shared().close();
  take_gil(thread);
}

void guard_forks() {
  const nb::module_ os = nb::module_::import_("os");
  if (!nb::hasattr(os, "register_at_fork")) return;
  os.attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(close_gate),
      nb::arg("after_in_parent") = nb::cpp_function([] { ForkGate::shared().reopen_in_parent(); }),
      nb::arg("after_in_child") = nb::cpp_function(ForkGate::reopen_in_child));
}

nb::tuple call(bindings::Handle& handle, std::string_view verb, std::string_view arguments,
               const nb::list& objects) {
  std::vector<Array> arrays;
  std::vector<Tensor> tensors;
  for (const nb::handle object : objects) {
    tensors.push_back(nb::isinstance<nb::tuple>(object)
                          ? strings_of(nb::borrow<nb::tuple>(object))
                          : view_of(arrays.emplace_back(nb::cast<Array>(object, false))));
  }

  bindings::Answer answer;
  {
    InEngine visit;
    answer = handle.call(verb, arguments, tensors, [&] { visit.pause(); });
  }
  if (PyErr_Occurred()) throw nb::python_error();

  nb::list results;
  for (const Tensor& tensor : answer.tensors) results.append(to_python(tensor));
  return nb::make_tuple(std::string_view(answer.json), results);
}

int run_program(const nb::list& line) {
  std::vector<std::string> words;
  for (const nb::handle word : line) words.push_back(string_of(word));
  const InEngine visit;
  return cli::run_program(words);
}

}  // namespace
}  // namespace trueshape

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's choice
NB_MODULE(_native, module) {
  namespace nb = nanobind;
  using trueshape::bindings::Handle;
  // A model that a global or a daemon thread holds at exit is no leak.
  nb::set_leak_warnings(false);
  trueshape::guard_forks();
  nb::class_<Handle>(module, "Handle")
      .def(nb::init<>())
      .def(nb::init<const Handle&>(), nb::call_guard<trueshape::InEngine>())
      .def("call", trueshape::call);
  module.def("run_program", trueshape::run_program);
  module.attr("version") = TRUESHAPE_VERSION;
}

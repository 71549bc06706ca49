// trueshape._native. Each call of src/bindings/calls.h becomes a method of `Handle`, which takes
// the fields of its request as keywords. _native.pyi declares them.
#include <chrono>
#include <thread>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "api/custom_objects.h"
#include "bindings/call.h"
#include "bindings/fork_gate.h"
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

// An array of strings comes as (shape, [bytes, ...]).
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
    const nb::module_ numpy = nb::module_::import_("numpy");
    nb::list shape;
    nb::list items;
    for (const int64_t size : tensor.extents()) shape.append(size);
    for (const std::string& item : tensor.values<std::string>())
      items.append(nb::bytes(item.data(), item.size()));
    return numpy.attr("array")(items, "O").attr("reshape")(shape);
  }
  if (!is_plain(tensor.dtype())) throw nb::type_error("a list of tensors cannot be an output");
  auto* kept = new Tensor(tensor);
  const nb::capsule owner(kept, [](void* unused) noexcept { delete static_cast<Tensor*>(unused); });
  const std::vector<size_t> shape(tensor.extents().begin(), tensor.extents().end());
  return nb::ndarray<nb::numpy>(kept->mutable_data(), shape.size(), shape.data(), owner, nullptr,
                                numpy_type(tensor.dtype()))
      .cast();
}

// Takes over a new reference. Null means that Python has raised.
nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

// It needs the GIL, and keeps alive the arrays that it has lent and the objects that it has made.
class PythonHost final : public bindings::Host {
 public:
  PythonHost() : Host(report::Interface::kPython) {}

  bool is_absent(Value value) override { return value == Py_None; }

  Content open(Value value) override {
    const nb::handle object = object_of(value);
    if (nb::isinstance<nb::str>(object)) return text_of(object);
    if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object))
      return List{nb::len(object)};
    if (nb::isinstance<nb::bool_>(object)) return value == Py_True;
    if (int64_t integer = 0; nb::try_cast(object, integer, false)) return integer;
    if (nb::isinstance<nb::float_>(object) || nb::isinstance<nb::int_>(object))
      return nb::cast<double>(object);
    if (nb::hasattr(object, "__fspath__")) return open(keep(checked(PyOS_FSPath(object.ptr()))));
    // NumPy's numbers give Python's, except for the long ones, which give themselves.
    const nb::object plain = nb::hasattr(object, "tolist") ? object.attr("tolist")() : nb::none();
    return plain.is_none() || plain.type().is(object.type()) ? Object() : open(plain.ptr());
  }

  Value item(Value list, size_t index) override {
    return keep(checked(PySequence_GetItem(object_of(list).ptr(), index)));
  }

  Value member(Value object, const char* name) override {
    PyObject* found = PyDict_GetItemString(object_of(object).ptr(), name);
    return found ? keep(nb::borrow(found)) : Py_None;
  }

  std::optional<Tensor> tensor(Value value) override {
    const nb::handle object = object_of(value);
    if (nb::isinstance<nb::tuple>(object)) return strings_of(nb::borrow<nb::tuple>(object));
    Array array;
    if (is_absent(value) || !nb::try_cast(object, array, false)) return std::nullopt;
    return view_of(arrays_.emplace_back(std::move(array)));
  }

  Value make_scalar(Scalar scalar) override {
    if (const auto* flag = std::get_if<bool>(&scalar)) return *flag ? Py_True : Py_False;
    if (const auto* integer = std::get_if<int64_t>(&scalar)) return keep(nb::int_(*integer));
    if (const auto* number = std::get_if<double>(&scalar)) return keep(nb::float_(*number));
    const auto* text = std::get_if<std::string_view>(&scalar);
    if (!text) return Py_None;
    return keep(checked(PyUnicode_DecodeUTF8(text->data(), text->size(), "replace")));
  }

  Value make_list(std::span<const Value> items) override {
    nb::list list;
    for (Value item : items) list.append(object_of(item));
    return keep(std::move(list));
  }

  Value make_object(std::span<const Member> members) override {
    nb::dict dict;
    for (const Member& each : members) dict[each.name] = object_of(each.value);
    return keep(std::move(dict));
  }

  Value make_tensor(const Tensor& tensor) override { return keep(to_python(tensor)); }

  static nb::handle object_of(Value value) { return static_cast<PyObject*>(value); }

 private:
  // A file's name that is not UTF-8 gets its own bytes back.
  static std::string text_of(nb::handle text) {
    return string_of(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  }

  Value keep(nb::object object) { return objects_.emplace_back(std::move(object)).ptr(); }

  std::vector<nb::object> objects_;
  std::vector<Array> arrays_;
};

// While Python is shutting down, it ends a thread that asks for the GIL by unwinding its stack,
// which C++ does not survive. Such a thread sleeps here until the process is gone. Were this
// inlined into a destructor, the unwinding would abort before it came to that.
[[gnu::noinline]] void sleeping_at_shutdown(FunctionRef<void()> use_python) {
  struct Trap {
    bool is_set = true;
    ~Trap() {
      while (is_set) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } trap;
  use_python();
  trap.is_set = false;
}

void take_gil(PyThreadState* thread) {
  sleeping_at_shutdown([&] { PyEval_RestoreThread(thread); });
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

nb::object make_call(const bindings::CallEntry& entry, nb::handle self, const nb::kwargs& request) {
  auto& handle = nb::cast<bindings::Handle&>(self);
  PythonHost host;
  bindings::Call call(&entry, host, request.ptr());
  {
    InEngine visit;
    call.run(handle, [&] { visit.pause(); });
  }
  if (PyErr_Occurred()) throw nb::python_error();

  const nb::handle answer = PythonHost::object_of(call.answer(host));
  if (call.is_refused()) return self.attr("_refuse")(answer["refusal"]);
  return nb::borrow(answer);
}

int run_program(const nb::list& line) {
  std::vector<std::string> words;
  for (const nb::handle word : line) words.push_back(string_of(word));
  int status = 0;
  {
    const InEngine visit;
    status = cli::run_program(words);
  }
  if (PyErr_Occurred()) throw nb::python_error();
  return status;
}

// Returns a new reference, or null if Python has raised. Python may end the thread at any point in
// here, so no object with a destructor is alive.
PyObject* call_tracer(const std::string& request) {
  PyObject* module = PyErr_Occurred() ? nullptr : PyImport_ImportModule("trueshape._tracing");
  if (!module) return nullptr;
  PyObject* text = PyBytes_FromStringAndSize(request.data(), std::ssize(request));
  PyObject* reply = PyObject_CallMethod(module, "answer", "N", text);
  Py_DecRef(module);
  return reply;
}

// What `_tracing` raises, such as KeyboardInterrupt, stays set until the engine's call has ended.
TracerReply ask_python(const Json& request) {
  const std::string text = request.dump();
  PyGILState_STATE gil{};
  PyObject* answer = nullptr;
  sleeping_at_shutdown([&] {
    gil = PyGILState_Ensure();
    answer = call_tracer(text);
  });
  std::optional<std::pair<std::string, std::string>> reply;
  if (const nb::object owned = nb::steal(answer))
    reply = {string_of(owned[0]), string_of(owned[1])};
  PyGILState_Release(gil);
  if (!reply) throw Error({.code = Code::kUsage, .message = "interrupted"});
  return {Json::parse(Bytes("the tracer's reply", std::move(reply->first))),
          Bytes("a traced graph", std::move(reply->second))};
}

}  // namespace
}  // namespace trueshape

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's choice
NB_MODULE(_native, module) {
  namespace nb = nanobind;
  using trueshape::bindings::CallEntry;
  using trueshape::bindings::Handle;
  // A model that a global or a daemon thread holds at exit is no leak.
  nb::set_leak_warnings(false);
  trueshape::guard_forks();
  trueshape::install_tracer(trueshape::ask_python);
  nb::class_<Handle> handle(module, "Handle");
  handle.def(nb::init<>()).def(nb::init<const Handle&>(), nb::call_guard<trueshape::InEngine>());
  for (const CallEntry& entry : trueshape::bindings::python_calls()) {
    handle.def(entry.name, [&entry](nb::handle self, const nb::kwargs& request) {
      return trueshape::make_call(entry, self, request);
    });
  }
  module.def("run_program", trueshape::run_program);
  module.attr("version") = TRUESHAPE_VERSION;
}

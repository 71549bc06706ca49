// The Node addon: moves strings and typed arrays to the bridge and back. js/src/platform.ts
// describes what it exports.
#define NAPI_VERSION 8
#define NODE_ADDON_API_CPP_EXCEPTIONS
#define NODE_ADDON_API_CPP_EXCEPTIONS_ALL
// In a worker that is being terminated every call to JavaScript fails, and so does throwing.
#define NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS

#include <atomic>
#include <chrono>
#include <cstring>

#include <napi.h>

#include "bindings/handle.h"
#include "bindings/narrowing.h"
#include "cli/program.h"
#include "trueshape/finding.h"

namespace trueshape {
namespace {

std::string_view bytes_of(const Napi::Value& value) {
  void* data = nullptr;
  if (napi_get_typedarray_info(value.Env(), value, nullptr, nullptr, &data, nullptr, nullptr) !=
      napi_ok) {
    throw Napi::TypeError::New(value.Env(), "a tensor's values must be a typed array");
  }
  return {static_cast<const char*>(data), value.As<Napi::TypedArray>().ByteLength()};
}

// Numbers stay in their typed array, which must outlive the tensor.
Tensor view_of(const Napi::Object& raw) {
  const DType dtype = parse_dtype(raw.Get("dtype").As<Napi::String>().Utf8Value()).value();
  const auto shape = raw.Get("shape").As<Napi::Array>();
  Extents extents(shape.Length());
  for (uint32_t axis = 0; axis < extents.size(); ++axis)
    extents[axis] = shape.Get(axis).As<Napi::Number>().Int64Value();
  const Napi::Value values = raw.Get("values");
  if (dtype == DType::kString) {
    Tensor strings(dtype, std::move(extents));
    for (uint32_t i = 0; i < strings.size(); ++i)
      strings.mutable_data<std::string>()[i] = bytes_of(values.As<Napi::Array>().Get(i));
    return strings;
  }
  const std::string_view bytes = bytes_of(values);
  Tensor tensor = Tensor::view(dtype, std::move(extents), bytes.data(), nullptr);
  if (!is_plain(dtype) || tensor.byte_size() != bytes.size())
    throw Napi::RangeError::New(raw.Env(), "a tensor's values do not fill its shape");
  return tensor;
}

// A copy, because memory that is only lent is not given back until the event loop turns.
template <class T>
Napi::Value typed_array(Napi::Env env, const void* data, size_t count) {
  auto array = Napi::TypedArrayOf<T>::New(env, count);
  if (count > 0) std::memcpy(array.Data(), data, count * sizeof(T));
  return array;
}

Napi::Value values_of(Napi::Env env, const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kFloat32) return typed_array<float>(env, tensor.data(), tensor.size());
  if (dtype == DType::kInt32) return typed_array<int32_t>(env, tensor.data(), tensor.size());
  if (dtype == DType::kBool) return typed_array<uint8_t>(env, tensor.data(), tensor.size());
  auto strings = Napi::Array::New(env);
  for (const std::string& item : tensor.values<std::string>())
    strings[strings.Length()] = typed_array<uint8_t>(env, item.data(), item.size());
  return strings;
}

// [json, dtype, shape, values, dtype, ...], since a flat list is the quickest to make.
Napi::Value to_javascript(Napi::Env env, const bindings::Answer& answer) {
  auto list = Napi::Array::New(env, 1 + 3 * answer.tensors.size());
  uint32_t next = 0;
  list[next++] = Napi::String::New(env, answer.json);
  for (const Tensor& result : answer.tensors) {
    const Tensor tensor = bindings::narrowed(result);
    auto shape = Napi::Array::New(env, tensor.rank());
    for (uint32_t axis = 0; axis < tensor.rank(); ++axis)
      shape[axis] = static_cast<double>(tensor.extents()[axis]);
    const std::string_view dtype = name_of(tensor.dtype());
    list[next++] = Napi::String::New(env, dtype.data(), dtype.size());
    list[next++] = shape;
    list[next++] = values_of(env, tensor);
  }
  return list;
}

struct Call {
  explicit Call(const Napi::CallbackInfo& info)
      : verb(info[0].As<Napi::String>()), arguments(info[1].As<Napi::String>()) {
    const auto raws = info[2].As<Napi::Array>();
    for (uint32_t i = 0; i < raws.Length(); ++i)
      tensors.push_back(view_of(raws.Get(i).As<Napi::Object>()));
  }

  std::string verb;
  std::string arguments;
  std::vector<Tensor> tensors;
};

// False in a worker that is being terminated.
bool runs_javascript(Napi::Env env) {
  bool ignored = false;
  return napi_strict_equals(env, env.Undefined(), env.Undefined(), &ignored) == napi_ok;
}

[[noreturn]] void abandon_call() {
  throw Error({.code = Code::kUsage, .message = "the thread that asked for this has ended"});
}

// Node lets no thread of JavaScript end before the work that it has queued. This tells that work
// when nobody is waiting for it any more. Each such thread has one.
class Endings {
 public:
  explicit Endings(Napi::Env env) : question_(Question::New(env, "trueshape", 1, 1, this)) {
    question_.Unref(env);
  }

  static Endings& of(Napi::Env env) { return *env.GetInstanceData<Endings>(); }

  // Work that was queued at a lower count is abandoned.
  int count() const { return count_; }
  void note() { ++count_; }
  // From any thread. A terminated worker tells nobody, but its event loop still answers.
  void ask() const { question_.NonBlockingCall(); }

 private:
  static void answer(Napi::Env env, Napi::Function /*none*/, Endings* self, void* /*data*/) {
    if (env != nullptr && !runs_javascript(env)) self->note();
  }
  using Question = Napi::TypedThreadSafeFunction<Endings, void, answer>;

  Question question_;
  std::atomic<int> count_ = 0;
};

class Worker : public Napi::AsyncWorker {
 public:
  Worker(const Napi::CallbackInfo& info, std::shared_ptr<bindings::Handle> handle)
      : AsyncWorker(info.Env()),
        call_(info),
        handle_(std::move(handle)),
        result_(info.Env()),
        endings_(Endings::of(info.Env())) {
    // The caller may change or transfer its arrays in the meantime.
    for (Tensor& tensor : call_.tensors) tensor = tensor.clone();
  }

  Napi::Promise promise() const { return result_.Promise(); }

 protected:
  void Execute() override {
    if (is_abandoned()) abandon_call();
    answer_ = handle_->call(call_.verb, call_.arguments, call_.tensors, [this] { pause(); });
    for (Tensor& tensor : answer_.tensors) tensor = bindings::narrowed(tensor);
  }
  void OnOK() override {
    if (!runs_javascript(Env())) {
      endings_.note();
      return;
    }
    try {
      result_.Resolve(to_javascript(Env(), answer_));
    } catch (const Napi::Error& error) {
      OnError(error);
    }
  }
  void OnError(const Napi::Error& error) override {
    if (runs_javascript(Env())) result_.Reject(error.Value());
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_abandoned() const { return endings_.count() != endings_before_; }

  void pause() {
    constexpr std::chrono::milliseconds kBetweenQuestions(50);
    if (is_abandoned()) abandon_call();
    if (Clock::now() - last_question_ < kBetweenQuestions) return;
    endings_.ask();
    last_question_ = Clock::now();
  }

  Call call_;
  std::shared_ptr<bindings::Handle> handle_;
  Napi::Promise::Deferred result_;
  bindings::Answer answer_;
  Endings& endings_;
  int endings_before_ = endings_.count();
  Clock::time_point last_question_ = Clock::now();
};

class Handle : public Napi::ObjectWrap<Handle> {
 public:
  // Empty, or a copy of its argument.
  explicit Handle(const Napi::CallbackInfo& info)
      : ObjectWrap(info),
        handle_(info[0].IsObject() ? std::make_shared<bindings::Handle>(
                                         *Unwrap(info[0].As<Napi::Object>())->handle_)
                                   : std::make_shared<bindings::Handle>()) {}

  static Napi::Function define(Napi::Env env) {
    return DefineClass(
        env, "Handle",
        {InstanceMethod<&Handle::call>("call"), InstanceMethod<&Handle::call_async>("callAsync")});
  }

 private:
  Napi::Value call(const Napi::CallbackInfo& info) {
    const Call call(info);
    const Napi::Env env = info.Env();
    const auto pause = [env] {
      if (!runs_javascript(env)) abandon_call();
    };
    return to_javascript(env, handle_->call(call.verb, call.arguments, call.tensors, pause));
  }

  Napi::Value call_async(const Napi::CallbackInfo& info) {
    auto* worker = new Worker(info, handle_);  // which deletes itself
    worker->Queue();
    return worker->promise();
  }

  std::shared_ptr<bindings::Handle> handle_;
};

Napi::Value run_program(const Napi::CallbackInfo& info) {
  std::vector<std::string> line(info.Length());
  for (size_t i = 0; i < line.size(); ++i) line[i] = info[i].As<Napi::String>();
  return Napi::Number::New(info.Env(), cli::run_program(line));
}

void abandon_work(const Napi::CallbackInfo& info) { Endings::of(info.Env()).note(); }

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Endings(env));
  exports["abandonWork"] = Napi::Function::New<abandon_work>(env);
  exports["Handle"] = Handle::define(env);
  exports["runProgram"] = Napi::Function::New<run_program>(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(trueshape, initialize)

}  // namespace trueshape

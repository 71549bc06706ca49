// The WebAssembly engine's exports: they move strings and bytes to the bridge and back.
// js/src/wasm/runtime.ts is their only caller.
#include <thread>

#include "bindings/handle.h"
#include "bindings/narrowing.h"
#include "core/base/tensor_access.h"
#include "imports.h"
#include "io/containers/json.h"

namespace trueshape {
namespace {

using SharedHandle = std::shared_ptr<bindings::Handle>;

// From [dtype, shape, the length of each string].
Tensor make_room(const Json& layout) {
  Extents extents;
  for (const Json& extent : layout.at(1).as_array()) extents.push_back(extent.as_integer());
  Tensor tensor =
      TensorAccess::uninitialized(parse_dtype(layout.at(0).as_string()).value(), extents);
  for (size_t i = 0; const Json& length : layout.at(2).as_array())
    tensor.mutable_data<std::string>()[i++].resize(length.as_integer());
  return tensor;
}

// As [dtype, shape, pieces]. A piece is the address and the length of a string, or of all numbers.
Json layout_of(const Tensor& tensor) {
  Json::Array pieces;
  const auto add = [&](const void* data, size_t size) {
    const auto address = static_cast<int64_t>(reinterpret_cast<uintptr_t>(data));
    pieces.emplace_back(Json::Array{address, static_cast<int64_t>(size)});
  };
  if (tensor.dtype() == DType::kString) {
    for (const std::string& item : tensor.values<std::string>()) add(item.data(), item.size());
  } else {
    add(tensor.data(), tensor.byte_size());
  }
  const Extents& extents = tensor.extents();
  return Json::Array{name_of(tensor.dtype()), Json::Array(extents.begin(), extents.end()), pieces};
}

struct Call {
  // Describes the tensors that `work` leaves, or else says in a JSON string why it failed.
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
      Json::Array all;
      for (const Tensor& tensor : tensors) all.push_back(layout_of(tensor));
      layouts = Json(all).dump();
    } catch (const std::bad_alloc&) {
      layouts = Json("there is not enough memory").dump();
    } catch (const std::exception& error) {
      layouts = Json(error.what()).dump();
    }
  }

  void run() {
    attempt([&] {
      bindings::Answer answer = handle->call(verb, json, tensors);
      json = std::move(answer.json);
      tensors.clear();
      for (const Tensor& tensor : answer.tensors) tensors.push_back(bindings::narrowed(tensor));
    });
  }

  SharedHandle handle;
  std::string verb;
  // These are the question's at first, and then the answer's.
  std::string json;
  std::vector<Tensor> tensors;
  std::string layouts;
};

}  // namespace

extern "C" {

// Empty, or a copy of `original`.
[[gnu::used]] SharedHandle* create_handle(const SharedHandle* original) {
  return new SharedHandle(original ? std::make_shared<bindings::Handle>(**original)
                                   : std::make_shared<bindings::Handle>());
}

[[gnu::used]] void destroy_handle(SharedHandle* handle) { delete handle; }

// The caller goes on to fill in the tensors.
[[gnu::used]] Call* create_call(const SharedHandle* handle, const char* verb, const char* json,
                                const char* layouts) {
  auto* call = new Call{*handle, verb, json};
  call->attempt([&] {
    const Json all = Json::parse(Bytes("the layouts", layouts, nullptr));
    for (const Json& layout : all.as_array()) call->tensors.push_back(make_room(layout));
  });
  return call;
}

[[gnu::used]] void run_call(Call* call) { call->run(); }

[[gnu::used]] void start_call(Call* call) {
  std::thread([call] { announce_end(run_guarded(call)); }).detach();
}

[[gnu::used]] const char* json_of_call(const Call* call) { return call->json.c_str(); }
[[gnu::used]] const char* layouts_of_call(const Call* call) { return call->layouts.c_str(); }
[[gnu::used]] void destroy_call(Call* call) { delete call; }

}  // extern "C"

}  // namespace trueshape

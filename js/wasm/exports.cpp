// The WebAssembly engine's exports, which make the calls of src/bindings/calls.h.
// js/src/wasm/runtime.ts is their only caller.
#include <thread>

#include "bindings/call.h"
#include "imports.h"
#include "wasm_host.h"

namespace trueshape {
namespace {

using SharedHandle = std::shared_ptr<bindings::Handle>;

struct PendingCall {
  PendingCall(SharedHandle handle, const std::string& name, void* request,
              report::Interface interface)
      : handle(std::move(handle)),
        host(interface),
        call(bindings::find_javascript_call(name), host, request) {}

  SharedHandle handle;
  WasmHost host;
  bindings::Call call;
};

}  // namespace

extern "C" {

// Empty, or a copy of `original`.
[[gnu::used]] SharedHandle* create_handle(const SharedHandle* original) {
  return new SharedHandle(original ? std::make_shared<bindings::Handle>(**original)
                                   : std::make_shared<bindings::Handle>());
}

[[gnu::used]] void destroy_handle(SharedHandle* handle) { delete handle; }

// Copies the request in. `name` and `request` are values, as in imports.h.
[[gnu::used]] PendingCall* create_call(const SharedHandle* handle, void* name, void* request,
                                       bool is_for_page) {
  const auto interface = is_for_page ? report::Interface::kPage : report::Interface::kJavaScript;
  return new PendingCall(*handle, std::get<std::string>(WasmHost(interface).open(name)), request,
                         interface);
}

[[gnu::used]] void run_call(PendingCall* pending) { pending->call.run(*pending->handle); }

[[gnu::used]] void start_call(PendingCall* pending) {
  std::thread([pending] { announce_end(run_guarded(pending)); }).detach();
}

// Returns the answer as a value.
[[gnu::used]] void* answer_call(PendingCall* pending) {
  return pending->call.answer(pending->host);
}

[[gnu::used]] void destroy_call(PendingCall* pending) { delete pending; }

}  // extern "C"

}  // namespace trueshape

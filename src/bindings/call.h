// How a host makes any one of the calls that calls.h lists.
#pragma once

#include <functional>

#include "bindings/handle.h"
#include "bindings/host.h"
#include "core/base/function_ref.h"
#include "trueshape/report.h"

namespace trueshape::bindings {

class Invocation;

// One row of the table of calls.
struct CallEntry {
  const char* name;
  std::unique_ptr<Invocation> (*create)();
};

std::span<const CallEntry> python_calls();
// Null if no call has that name.
const CallEntry* find_javascript_call(std::string_view name);

// A call has three steps: the constructor, run() and answer(). The first and the last use the
// host's values, so they belong on the host's thread, but any thread may call run(). No step throws
// an Error: once one has failed, the answer is a refusal.
class Call {
 public:
  Call(const CallEntry* entry, Host& host, Host::Value request);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // A long call runs `pause` now and then, which may throw an Error to end it.
  void run(Handle& handle, const std::function<void()>& pause = {});

  // The result, or else an object whose only member, `refusal`, is a report.
  Host::Value answer(Host& host);
  bool is_refused() const { return refusal_.has_value(); }

 private:
  void attempt(FunctionRef<void()> step);
  void refuse(std::vector<Finding> findings);

  report::Interface interface_;
  std::unique_ptr<Invocation> invocation_;
  std::optional<Report> refusal_;
  bool knows_format_ = false;  // whether the refusal's report is on a model
};

}  // namespace trueshape::bindings

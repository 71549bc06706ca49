#pragma once

#include <functional>

#include "bindings/handle.h"
#include "report/interface.h"
#include "trueshape/report.h"

namespace trueshape::bindings {

// A call throws this, or an Error, to have the package raise its own error with the findings.
struct Refusal : std::exception {
  explicit Refusal(Report reason) : report(std::move(reason)) {}

  Report report;
};

// What every call is given besides its request.
class Context {
 public:
  Context(Handle& handle, report::Interface interface, const std::function<void()>& pause)
      : handle(handle), interface(interface), pause(pause) {}

  // The handle's model, which lasts until the call ends. Throws an Error if there is none.
  LiveModel& model();
  // Throws a Refusal unless the verdict is ok. Returns the report only if it has a warning that
  // this model has not given before.
  std::optional<Report> accept(Report report);

  Handle& handle;
  report::Interface interface;
  // A long call runs this now and then. It may be empty, and it may throw an Error to end the call.
  const std::function<void()>& pause;

 private:
  std::shared_ptr<LiveModel> model_;
};

}  // namespace trueshape::bindings

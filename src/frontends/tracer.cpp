#include "frontends/tracer.h"

#include "core/base/places.h"

namespace trueshape {
namespace {

Tracer& installed_tracer() {
  static Tracer tracer = nullptr;
  return tracer;
}

}  // namespace

void install_tracer(Tracer tracer) { installed_tracer() = tracer; }

bool has_tracer() { return installed_tracer() != nullptr; }

TracerReply ask_tracer(const Json& request) {
  if (has_tracer()) return installed_tracer()(request);
  throw Error(about_option(
      OptionId::kCustomObjects,
      {.code = Code::kUsage,
       .message = "custom objects are Python code, and this program has no Python",
       .help = "install Trueshape's Python package beside Keras, and use the command it brings"}));
}

}  // namespace trueshape

// The way to the Python code that a user has handed over, such as a custom layer. Only the Python
// package has a tracer. It is python/trueshape/_tracing, whose README describes the messages.
#pragma once

#include "core/base/bytes.h"
#include "io/containers/json.h"

namespace trueshape {

struct TracerReply {
  Json facts;
  Bytes graph;  // a GraphDef, if a trace was asked for
};

using Tracer = TracerReply (*)(const Json& request);

// Call this once, before any model is read.
void install_tracer(Tracer tracer);
bool has_tracer();

// Any thread may ask. It is a `usage` finding if the process has no tracer.
TracerReply ask_tracer(const Json& request);

}  // namespace trueshape

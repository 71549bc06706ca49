// What `inspect` shows of the graphs in a SavedModel or a meta graph.
#pragma once

#include "io/containers/json.h"
#include "trueshape/report.h"

namespace trueshape::cli {

std::string describe_graph(const GraphInfo& graph);
Json graph_json(const GraphInfo& graph);

}  // namespace trueshape::cli

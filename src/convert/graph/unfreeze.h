// Turns a frozen graph's weights back into variables.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// `lowered` is the lowered draft. Adds a saver, describes it and the variables in `meta_graph`, and
// returns the variables' values.
checkpoint::Bundle unfreeze(GraphDraft& draft, const Program& lowered,
                            tensorflow::MetaGraphDef& meta_graph);

// `kind` is "node_list" or "bytes_list".
void add_collection(tensorflow::MetaGraphDef& meta_graph, const std::string& key,
                    std::string_view kind, const std::vector<std::string>& values);

}  // namespace trueshape::converting

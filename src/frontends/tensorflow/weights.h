#pragma once

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// Stores new values, by Variable::key, where the graph with these `tags` finds them: in the
// checkpoint, or in the constants of a frozen graph. Each must have the type of the old one.
void replace_weights(Document& document, const std::map<std::string, Tensor>& values,
                     const std::vector<std::string>& tags = {});

}  // namespace trueshape::tensorflow

// Which of a folder's files a user means, who names the folder.
#pragma once

#include <optional>

#include "io/containers/folder.h"

namespace trueshape {

// The file that describes the one model directly in `folder`. Several models are a finding.
std::optional<std::string> find_model(const Folder& folder);

// Neither parses the file.
bool describes_tfjs_model(const Bytes& file);
bool is_json_object(const Bytes& file);

}  // namespace trueshape

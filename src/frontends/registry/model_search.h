// Finds the model that a user means by naming a folder.
#pragma once

#include "frontends/model_format.h"

namespace trueshape {

struct FoundModel {
  std::string main_file;
  // The format whose finder found it. Null if only the file's content can tell.
  const ModelFormat* format = nullptr;
};

// The one model directly in `folder`. Several models are a finding.
std::optional<FoundModel> find_model(const Folder& folder);

// The files that find_model() would prefer to a model of this format.
FileNames found_ahead_of(const ModelFormat& format, const Folder& folder);

}  // namespace trueshape

// The whole of `fix`: making the repairs, checking the result and comparing it with the source.
#pragma once

#include "frontends/model_file.h"
#include "trueshape/fix.h"

namespace trueshape {

struct FixedFile {
  Fix fix;  // without its model
  // Empty if the verdict is an error.
  std::optional<ModelFile> model;
};

// Throws if a repair cannot be made.
FixedFile fix_file(const ModelFile& source, const FixOptions& options);

}  // namespace trueshape

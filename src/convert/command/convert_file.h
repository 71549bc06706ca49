// The `convert` command: it checks the source, rewrites it, verifies the result and writes it out.
// The rest of convert/ only rewrites, because `check` depends on it to test its suggestions.
#pragma once

#include "frontends/model_file.h"
#include "trueshape/convert.h"

namespace trueshape {

// These implement `convert` and `save` of the public interface.
Conversion convert_file(const ModelFile& source, const std::filesystem::path& path,
                        const ConvertOptions& how, const Options& part);
Conversion save_file(const ModelFile& model, const std::filesystem::path& path,
                     const ConvertOptions& how, const Options& part);

}  // namespace trueshape

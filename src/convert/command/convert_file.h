// The whole of `convert`: checking the source, rewriting it, verifying the result and putting that
// in place. The folders around this one only rewrite, since `check` tries its advice with them.
#pragma once

#include "frontends/model_file.h"
#include "trueshape/convert.h"

namespace trueshape {

// These two do what `convert` and `save` of the public interface promise.
Conversion convert_file(const ModelFile& source, const std::filesystem::path& path,
                        const ConvertOptions& how, const Options& part);
Conversion save_file(const ModelFile& model, const std::filesystem::path& path,
                     const ConvertOptions& how, const Options& part);

}  // namespace trueshape

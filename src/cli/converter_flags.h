// The flags of `tensorflowjs_converter`, which `convert` takes beside its own.
#pragma once

#include "cli/command.h"
#include "trueshape/convert.h"

namespace trueshape::cli {

std::vector<Option> with_converter_flags(std::vector<Option> own);

// The format that --output_format names, or else tensorflowjs_converter's default for
// --input_format or for the source's format.
Format converter_format(const Arguments& arguments, Format source);

void read_converter_flags(const Arguments& arguments, ConvertOptions& how, Options& part);

}  // namespace trueshape::cli

// The flags of `tensorflowjs_converter`, which `convert` takes beside its own.
#pragma once

#include "cli/command.h"
#include "trueshape/convert.h"

namespace trueshape::cli {

std::vector<Option> with_converter_flags(std::vector<Option> own);

// What --output_format says, or else what that tool makes of --input_format or of the source.
Format converter_format(const Arguments& arguments, Format source);

void read_converter_flags(const Arguments& arguments, ConvertOptions& how, Options& part);

}  // namespace trueshape::cli

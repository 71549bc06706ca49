// Where a model may be written, and in which format. docs/outputs.md has the rules.
#pragma once

#include "trueshape/convert.h"

namespace trueshape {

// The format that the ending of `path` names for `model`, or none if it has no ending. Throws an
// Error if no format has that ending.
std::optional<Format> format_named_by(const std::filesystem::path& path, const Model& model);

// Such as ".keras" for a format that is written as one file, and "/" for one of several files.
std::string_view usual_extension(Format format);

// The files that a model of this format would replace at `path`, the main one first. Throws an
// Error if such a model cannot have that path.
std::vector<std::filesystem::path> files_replaced_at(const std::filesystem::path& path,
                                                     Format format);

// The file that describes such a model there, such as `path`/model.json. It throws likewise.
std::filesystem::path main_file_at(const std::filesystem::path& path, Format format);

// As `convert`, but the optimizer's state is kept by default. A model that has the format already
// is written whole, changed only as far as the newest Keras needs, and may take the place of the
// files that it was loaded from.
Conversion save(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                const Options& part = {});

}  // namespace trueshape

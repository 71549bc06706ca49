// Where a model may be written, and in which format. docs/outputs.md has the rules.
#pragma once

#include "trueshape/convert.h"

namespace trueshape {

// The format that the extension of `path` selects for `model`, or none if there is no extension.
// Throws an Error if no format has that extension.
std::optional<Format> format_named_by(const std::filesystem::path& path, const Model& model);

// The format's usual extension, such as ".keras", or "/" if the format is a folder of files.
std::string_view usual_extension(Format format);

// The files that a model of this format would replace at `path`, the main one first. Throws an
// Error if such a model cannot have that path.
std::vector<std::filesystem::path> files_replaced_at(const std::filesystem::path& path,
                                                     Format format);

// The main file of a model of this format at `path`, such as `path`/model.json. Throws as
// files_replaced_at does.
std::filesystem::path main_file_at(const std::filesystem::path& path, Format format);

// Like `convert`, but keeps the optimizer's state by default. A model that is already in the format
// is written whole, with only the changes that the newest Keras needs, and may overwrite the files
// that it was loaded from.
Conversion save(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                const Options& part = {});

}  // namespace trueshape

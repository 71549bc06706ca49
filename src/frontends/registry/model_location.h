// What the path that a model is to be written to stands for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "frontends/model_format.h"

namespace trueshape {

// The format that the extension of `path` names, if it has an extension. For `.json`, `has_layers`
// chooses between the two TensorFlow.js formats. An extension that no format has is a `usage`
// finding.
std::optional<Format> format_of_extension(const std::filesystem::path& path, bool has_layers);

struct ModelLocation {
  // A path whose extension names another format is a `usage` finding.
  ModelLocation(Format id, std::filesystem::path given);

  const ModelFormat& format;
  std::filesystem::path path;    // as the user gave it
  std::filesystem::path folder;  // that the files go into
  // The file that describes the model. Without it, nothing loads.
  std::string main_file;
  // Whether the model is to be loaded by the name of its folder, rather than by its main file's.
  bool is_whole_folder = false;
};

}  // namespace trueshape

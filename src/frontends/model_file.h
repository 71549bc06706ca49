// A model in any of the seven formats.
#pragma once

#include <filesystem>
#include <variant>

#include "core/ir/program.h"
#include "frontends/keras/document.h"
#include "frontends/tensorflow/document.h"
#include "trueshape/format.h"

namespace trueshape {

struct ModelFile {
  // Each is null if the document is of the other kind.
  const keras::Document* layers() const { return std::get_if<keras::Document>(&document); }
  const tensorflow::Document* graph() const { return std::get_if<tensorflow::Document>(&document); }

  std::filesystem::path path;
  Format format = Format::kKerasH5;
  std::variant<keras::Document, tensorflow::Document> document;
};

// Recognises the format of a file or a folder by its content, and reads it.
ModelFile read_model(const std::filesystem::path& path);
// A Keras model from two files. Its format is that of the weights.
ModelFile read_model(const std::filesystem::path& architecture,
                     const std::filesystem::path& weights);

Program lower(const ModelFile& model, const LowerOptions& options);

}  // namespace trueshape

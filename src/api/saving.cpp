#include "trueshape/saving.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "convert/command/convert_file.h"
#include "frontends/registry/formats.h"
#include "frontends/registry/staged_model.h"

namespace trueshape {

std::optional<Format> format_named_by(const std::filesystem::path& path, const Model& model) {
  return format_of_extension(path, holds_layers(model.format()));
}

std::string_view usual_extension(Format format) {
  const ModelFormat& known = model_format(format);
  if (!is_one_file(known.layout)) return "/";
  return known.extensions.empty() ? "" : known.extensions.front();
}

std::vector<std::filesystem::path> files_replaced_at(const std::filesystem::path& path,
                                                     Format format) {
  return files_to_replace(format, path);
}

std::filesystem::path main_file_at(const std::filesystem::path& path, Format format) {
  const ModelLocation place(format, path);
  return place.folder / place.main_file;
}

Conversion save(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                const Options& part) {
  return for_cpp(save_file(file_of(model), path, how, part));
}

}  // namespace trueshape

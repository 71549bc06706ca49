#include "trueshape/saving.h"

#include "api/file_of.h"
#include "formats/staged_model.h"

namespace trueshape {

std::optional<Format> format_named_by(const std::filesystem::path& path, const Model& model) {
  return format_of_ending(path, holds_layers(model.format()));
}

std::vector<std::filesystem::path> files_replaced_at(const std::filesystem::path& path,
                                                     Format format) {
  return files_in_the_way(format, path);
}

std::filesystem::path main_file_at(const std::filesystem::path& path, Format format) {
  const ModelPlace place(format, path);
  return place.folder / place.main_file;
}

Conversion save(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                const Options& part) {
  if (how.format != model.format() || !how.storage.quantizations.empty())
    return convert(model, path, how, part);
  try {
    StagedModel staged(file_of(model), path, Overwrite{how.overwrites}, how.storage);
    if (!how.is_dry_run) staged.commit();
    return {.report = {.format = how.format}, .is_written = true};
  } catch (const Error& error) {
    return {{.format = how.format, .findings = error.findings()}};
  }
}

}  // namespace trueshape

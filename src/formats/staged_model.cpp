#include "formats/staged_model.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// Whether `path` is the model's own folder, rather than a file or a prefix within another.
bool names_folder(Format format, const fs::path& path) {
  std::error_code missing;
  const bool is_folder = !path.has_filename() || fs::is_directory(path, missing);
  if (format == Format::kKerasH5 || format == Format::kFrozenGraph) {
    if (is_folder)
      blame(path.string(), Code::kUsage, "{} is a folder, but {} is one file", path.string(),
            name_of(format));
    return false;
  }
  if (format == Format::kKerasV3 || format == Format::kMetaGraph) return is_folder;
  return format == Format::kSavedModel || path.extension() != ".json";
}

fs::path home_of(Format format, const fs::path& path) {
  if (names_folder(format, path)) return path;
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

StagedModel::StagedModel(const ModelFile& model, const fs::path& path, const WeightStorage& storage)
    : home_(home_of(model.format, path)),
      folder_(home_),
      staged_(names_folder(model.format, path) ? folder_.staging()
                                               : folder_.staging() / path.filename()) {
  write_model(model, staged_, storage);
}

std::vector<fs::path> StagedModel::namesakes() const {
  std::vector<fs::path> found;
  for (const fs::path& entry : fs::directory_iterator(folder_.staging())) {
    std::error_code missing;
    if (fs::exists(fs::symlink_status(home_ / entry.filename(), missing)))
      found.push_back(home_ / entry.filename());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace trueshape

#include "frontends/model_place.h"

#include <algorithm>
#include <array>

#include "core/base/endings.h"
#include "core/base/fail.h"
#include "core/base/output_file.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

constexpr auto kFormatEndings = std::to_array<std::pair<std::string_view, Format>>({
    {".h5", Format::kKerasH5},
    {".hdf5", Format::kKerasH5},
    {".hdf", Format::kKerasH5},
    {".keras", Format::kKerasV3},
    {".pb", Format::kFrozenGraph},
    {".pbtxt", Format::kFrozenGraph},
    {".pb.txt", Format::kFrozenGraph},
    {".meta", Format::kMetaGraph},
    {".ckpt", Format::kMetaGraph},
});

// Empty for a format that is one file.
std::string_view usual_main_file(Format format) {
  switch (format) {
    case Format::kKerasV3:
      return "config.json";
    case Format::kSavedModel:
      return "saved_model.pb";
    case Format::kMetaGraph:
      return "model.meta";
    case Format::kTfjsLayersModel:
    case Format::kTfjsGraphModel:
      return "model.json";
    default:
      return {};
  }
}

// Whether the path is the model's folder, rather than a file or a checkpoint's prefix.
bool names_folder(Format format, const fs::path& path) {
  std::error_code missing;
  if (!path.has_filename() || fs::is_directory(path, missing)) return true;
  const bool is_always_a_folder =
      format == Format::kSavedModel || usual_main_file(format) == "model.json";
  return is_always_a_folder && known_ending(path).empty();
}

}  // namespace

std::optional<Format> format_of_ending(const fs::path& path, bool has_layers) {
  const std::string_view ending = known_ending(path);
  if (ending.empty()) return std::nullopt;
  if (ending == ".json") return has_layers ? Format::kTfjsLayersModel : Format::kTfjsGraphModel;
  // Unless a frozen graph is asked for, a file of this name is meant as that of a SavedModel.
  if (path.filename() == usual_main_file(Format::kSavedModel)) return Format::kSavedModel;
  const auto named = std::ranges::find(kFormatEndings, ending, [](auto& row) { return row.first; });
  if (named != kFormatEndings.end()) return named->second;
  if (std::error_code missing; fs::is_directory(path, missing)) return std::nullopt;
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{}: Trueshape does not write a model as a {} file",
                                      path.string(), ending),
               .cause = path.string(),
               .help = "end the name in .keras, .h5, .pb, .meta or .json, or name a folder"});
}

ModelPlace::ModelPlace(Format format, fs::path given) : format(format), path(std::move(given)) {
  const std::string name = path.string();
  if (name.empty()) fail(Code::kUsage, "the path to write the model to is empty");
  const Format named = format_of_ending(path, holds_layers(format)).value_or(format);
  if (named != format && (named != Format::kSavedModel || format != Format::kFrozenGraph)) {
    blame(name, Code::kUsage, "{} is the name of a {}, but a {} is to be written", name,
          name_of(named), name_of(format));
  }
  if (names_folder(format, path)) {
    folder = path;
    main_file = usual_main_file(format);
    is_whole_folder = true;
    if (!main_file.empty()) return;
    blame(name, Code::kUsage, "{} is a folder, but {} is one file", name, name_of(format));
  }
  fs::path file = path;
  if (format == Format::kMetaGraph && file.extension() != ".meta") file += ".meta";
  // A model's other files go beside the link's target, unless that is a nameless blob in a cache.
  const fs::path target = follow_links(file);
  const bool is_one_file = usual_main_file(format).empty() || format == Format::kKerasV3;
  if (is_one_file || (format != Format::kSavedModel && target.extension() == file.extension()))
    file = target;
  folder = file.has_parent_path() ? file.parent_path() : ".";
  main_file = file.filename().string();
  is_whole_folder = format == Format::kSavedModel;
}

}  // namespace trueshape

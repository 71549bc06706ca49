#include "frontends/registry/model_place.h"

#include <algorithm>

#include "core/base/endings.h"
#include "core/base/fail.h"
#include "core/base/output_file.h"
#include "frontends/registry/formats.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

bool has_ending(const ModelFormat& format, std::string_view ending) {
  return std::ranges::count(format.endings, ending) > 0 ||
         std::ranges::count(format.rare_endings, ending) > 0;
}

// The first ending of each format that can be written.
std::vector<std::string_view> endings_to_suggest() {
  std::vector<std::string_view> endings;
  for (const ModelFormat& format : known_formats()) {
    if (format.write && !format.endings.empty() &&
        std::ranges::count(endings, format.endings.front()) == 0)
      endings.push_back(format.endings.front());
  }
  return endings;
}

// Whether the path is the model's folder, rather than a file or a checkpoint's prefix.
bool names_folder(FileLayout layout, const fs::path& path) {
  std::error_code missing;
  if (!path.has_filename() || fs::is_directory(path, missing)) return true;
  const bool is_usually_a_folder =
      layout == FileLayout::kFolder || layout == FileLayout::kFileWithParts;
  return is_usually_a_folder && known_ending(path).empty();
}

}  // namespace

std::optional<Format> format_of_ending(const fs::path& path, bool has_layers) {
  const std::string_view ending = known_ending(path);
  if (ending.empty()) return std::nullopt;
  std::optional<Format> named;
  for (const ModelFormat& format : known_formats()) {
    // "saved_model.pb" is meant as the main file of a folder, whatever its ending says.
    if (format.layout == FileLayout::kFolder && path.filename() == format.main_file)
      return format.id;
    if (has_ending(format, ending) && (!named || holds_layers(format.id) == has_layers))
      named = format.id;
  }
  if (named) return named;
  if (std::error_code missing; fs::is_directory(path, missing)) return std::nullopt;
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{}: Trueshape does not write a model as a {} file",
                                      path.string(), ending),
               .cause = path.string(),
               .help = fmt::format("end the name in one of {}, or name a folder",
                                   fmt::join(endings_to_suggest(), ", "))});
}

ModelPlace::ModelPlace(Format id, fs::path given)
    : format(model_format(id)), path(std::move(given)) {
  const std::string name = path.string();
  if (name.empty()) fail(Code::kUsage, "the path to write the model to is empty");
  if (!format.write) blame(name, Code::kUsage, "Trueshape cannot write a {}", format.name);
  const Format named = format_of_ending(path, holds_layers(id)).value_or(id);
  if (named != id && !has_ending(format, known_ending(path))) {
    blame(name, Code::kUsage, "{} is the name of a {}, but a {} is to be written", name,
          name_of(named), format.name);
  }
  if (names_folder(format.layout, path)) {
    folder = path;
    main_file = format.main_file;
    is_whole_folder = true;
    if (!main_file.empty()) return;
    blame(name, Code::kUsage, "{} is a folder, but {} is one file", name, format.name);
  }
  fs::path file = path;
  if (format.layout == FileLayout::kPrefix && file.extension() != format.endings.front())
    file += format.endings.front();
  is_whole_folder = format.layout == FileLayout::kFolder;
  // A model's other files go beside the link's target, unless that is a nameless blob in a cache.
  const fs::path target = follow_links(file);
  if (is_one_file(format.layout) || (!is_whole_folder && target.extension() == file.extension()))
    file = target;
  folder = file.has_parent_path() ? file.parent_path() : ".";
  main_file = file.filename().string();
}

}  // namespace trueshape

#include "frontends/registry/model_location.h"

#include <algorithm>

#include "core/base/fail.h"
#include "core/base/file_extensions.h"
#include "core/base/output_file.h"
#include "frontends/registry/formats.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

bool has_extension(const ModelFormat& format, std::string_view extension) {
  return std::ranges::count(format.extensions, extension) > 0 ||
         std::ranges::count(format.rare_extensions, extension) > 0;
}

// The first extension of each format that can be written.
std::vector<std::string_view> extensions_to_suggest() {
  std::vector<std::string_view> extensions;
  for (const ModelFormat& format : known_formats()) {
    if (format.write && !format.extensions.empty() &&
        std::ranges::count(extensions, format.extensions.front()) == 0)
      extensions.push_back(format.extensions.front());
  }
  return extensions;
}

// Whether the path is the model's folder, rather than a file or a checkpoint's prefix.
bool names_folder(FileLayout layout, const fs::path& path) {
  std::error_code missing;
  if (!path.has_filename() || fs::is_directory(path, missing)) return true;
  const bool is_usually_a_folder =
      layout == FileLayout::kFolder || layout == FileLayout::kFileWithParts;
  return is_usually_a_folder && known_extension(path).empty();
}

}  // namespace

std::optional<Format> format_of_extension(const fs::path& path, bool has_layers) {
  const std::string_view extension = known_extension(path);
  if (extension.empty()) return std::nullopt;
  std::optional<Format> named;
  for (const ModelFormat& format : known_formats()) {
    // "saved_model.pb" means the main file of a SavedModel, although ".pb" names another format.
    if (format.layout == FileLayout::kFolder && path.filename() == format.main_file)
      return format.id;
    if (has_extension(format, extension) && (!named || holds_layers(format.id) == has_layers))
      named = format.id;
  }
  if (named) return named;
  if (std::error_code missing; fs::is_directory(path, missing)) return std::nullopt;
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{}: Trueshape does not write a model as a {} file",
                                      path.string(), extension),
               .cause = path.string(),
               .help = fmt::format("end the name in one of {}, or name a folder",
                                   fmt::join(extensions_to_suggest(), ", "))});
}

ModelLocation::ModelLocation(Format id, fs::path given)
    : format(model_format(id)), path(std::move(given)) {
  const std::string name = path.string();
  if (name.empty()) fail(Code::kUsage, "the path to write the model to is empty");
  if (!format.write)
    fail_with_cause(name, Code::kUsage, "Trueshape cannot write a {}", format.name);
  const Format named = format_of_extension(path, holds_layers(id)).value_or(id);
  if (named != id && !has_extension(format, known_extension(path))) {
    fail_with_cause(name, Code::kUsage, "{} is the name of a {}, but a {} is to be written", name,
                    name_of(named), format.name);
  }
  if (names_folder(format.layout, path)) {
    folder = path;
    main_file = format.main_file;
    is_whole_folder = true;
    if (!main_file.empty()) return;
    fail_with_cause(name, Code::kUsage, "{} is a folder, but {} is one file", name, format.name);
  }
  fs::path file = path;
  if (format.layout == FileLayout::kPrefix && file.extension() != format.extensions.front())
    file += format.extensions.front();
  is_whole_folder = format.layout == FileLayout::kFolder;
  // If the path is a link, the model is written beside its target. A model of several files makes
  // an exception for a target with another extension, such as a blob in a cache.
  const fs::path target = follow_links(file);
  if (is_one_file(format.layout) || (!is_whole_folder && target.extension() == file.extension()))
    file = target;
  folder = file.has_parent_path() ? file.parent_path() : ".";
  main_file = file.filename().string();
}

}  // namespace trueshape

#include "frontends/registry/existing_model.h"

#include <algorithm>
#include <set>

#include "core/base/borrowed_files.h"
#include "core/base/output_folder.h"
#include "frontends/registry/formats.h"
#include "frontends/registry/model_search.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// The files of each model that the folder's own name may stand for, in the order that a reader
// prefers them.
std::vector<FileNames> models_of(const FolderSurvey& survey) {
  std::vector<FileNames> models;
  decltype(ModelFormat::files_of_folder) previous = nullptr;
  for (const ModelFormat& format : known_formats()) {
    // Adjacent formats with the same layout on disk share this function, so it is called only once.
    if (!format.files_of_folder || format.files_of_folder == previous) continue;
    previous = format.files_of_folder;
    if (FileNames files = previous(survey); !files.empty()) models.push_back(std::move(files));
  }
  return models;
}

[[noreturn]] void fail_as_hidden(const ModelLocation& place, const fs::path& other) {
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{} would be loaded in place of a new model at {}",
                                      other.lexically_normal().string(), place.path.string()),
               .cause = other.string(),
               .help = "move it away, or write somewhere else"});
}

FileNames model_files_in_folder(const ModelLocation& place) {
  const FolderSurvey survey(place.folder);
  const std::vector<FileNames> models = models_of(survey);
  for (const std::string& name : found_ahead_of(place.format, survey.folder())) {
    const auto is_its_main = [&](const FileNames& files) { return files.front() == name; };
    if (std::ranges::none_of(models, is_its_main)) fail_as_hidden(place, place.folder / name);
  }
  if (models.empty()) return {};
  // If the folder holds several models, only the one in the format being written may be replaced.
  const std::string& first = models.front().front();
  if (models.size() > 1 && first != place.main_file) fail_as_hidden(place, place.folder / first);
  return models.front();
}

FileNames model_files_at_file(const ModelLocation& place) {
  std::error_code absent;
  const fs::path file = place.folder / place.main_file;
  const bool is_prefix = place.format.layout == FileLayout::kPrefix &&
                         place.path.extension() != place.format.extensions.front();
  if (is_prefix && fs::exists(place.path, absent)) fail_as_hidden(place, place.path);
  if (!fs::is_regular_file(file, absent)) return {};
  FileNames names;
  if (place.format.files_of_main)
    names = place.format.files_of_main(FolderSurvey(place.folder), place.main_file);
  return names.empty() ? FileNames{place.main_file} : names;
}

}  // namespace

FileNames existing_model_files(const ModelLocation& place) {
  const BorrowScope glance(BorrowedFiles::Purpose::kChecking);
  FileNames names =
      place.is_whole_folder ? model_files_in_folder(place) : model_files_at_file(place);
  // An interrupted replacement may have left a part of the old model or of the new one.
  if (names.empty()) {
    names = OutputFolder::interrupted_moves(place.folder);
    if (std::ranges::count(names, place.main_file) == 0) names.clear();
    const Folder folder(place.folder);
    std::erase_if(names, [&](const std::string& name) { return !folder.can_open(name); });
  }
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace trueshape

#include "frontends/folder_survey.h"

namespace trueshape {

FolderSurvey::FolderSurvey(const std::filesystem::path& path)
    : folder_(path), files_(folder_.list().files) {}

Bytes FolderSurvey::open(const std::string& name) const { return folder_.home_of(name).open(name); }

Json FolderSurvey::json(const std::string& name) const {
  return unless_unreadable([&] { return Json::parse(open(name)); });
}

FileNames FolderSurvey::with_parts(const std::string& main, FileNames parts) const {
  if (!folder_.has(main)) return {};
  const Folder home = folder_.home_of(main);
  std::erase_if(parts, [&](const std::string& part) { return !home.can_open(part); });
  parts.insert(parts.begin(), main);
  return parts;
}

}  // namespace trueshape

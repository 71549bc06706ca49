#include "frontends/registry/model_search.h"

#include <algorithm>

#include "frontends/registry/formats.h"

namespace trueshape {
namespace {

constexpr std::array kRounds = {&ModelFormat::find_by_name, &ModelFormat::find_by_content,
                                &ModelFormat::find_as_last_resort};

struct SearchStep {
  ModelFormat::Finder find;
  const ModelFormat* format;
};

// A finder that two formats share comes only once.
std::vector<SearchStep> search_steps() {
  std::vector<SearchStep> steps;
  for (const auto round : kRounds) {
    for (const ModelFormat& format : known_formats()) {
      const ModelFormat::Finder find = format.*round;
      if (find && std::ranges::count(steps, find, &SearchStep::find) == 0)
        steps.push_back({find, &format});
    }
  }
  return steps;
}

// Single-file models are recognised by extension, so that a large folder need not be read.
bool is_named_as_model(std::string_view name) {
  bool has_extension = false;
  for (const ModelFormat& format : known_formats()) {
    if (std::ranges::count(format.side_files, name) > 0) return false;
    if (!is_one_file(format.layout)) continue;
    for (const std::string_view extension : format.extensions)
      has_extension |= name.ends_with(extension);
  }
  return has_extension;
}

std::string only_model(const Folder& folder, const FileNames& names) {
  if (names.size() == 1) return names.front();
  const std::string path = folder.path().string();
  fail_with_cause(path, Code::kBadFile, "{} holds {} models; {}name one, such as {}", path,
                  names.size(), folder.is_on_disk() ? "" : "unpack it and ",
                  (folder.path() / names.front()).string());
}

}  // namespace

std::optional<FoundModel> find_model(const Folder& folder) {
  for (const auto& [find, format] : search_steps()) {
    const FileNames names = find(folder);
    if (!names.empty()) return FoundModel{only_model(folder, names), format};
  }
  const auto [files, folders] = folder.list();
  FileNames named;
  std::ranges::copy_if(files, back_inserter(named), is_named_as_model);
  if (!named.empty()) return FoundModel{only_model(folder, named)};
  if (files.size() == 1 && folders.empty()) return FoundModel{files.front()};
  return std::nullopt;
}

FileNames found_ahead_of(const ModelFormat& format, const Folder& folder) {
  FileNames names;
  for (const SearchStep& step : search_steps()) {
    if (std::ranges::any_of(kRounds, [&](auto round) { return format.*round == step.find; })) break;
    std::ranges::move(step.find(folder), back_inserter(names));
  }
  return names;
}

}  // namespace trueshape

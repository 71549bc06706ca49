#include "frontends/model_search.h"

#include <algorithm>
#include <array>

#include "core/base/borrowed_files.h"
#include "frontends/tensorflow/formats/meta_graph.h"

namespace trueshape {
namespace {

// Formats of one file are looked for by name, so that a large folder need not be read.
bool has_model_extension(const std::string& name) {
  if (name == "fingerprint.pb" || name == "keras_metadata.pb") return false;
  constexpr std::array kExtensions = {".h5", ".hdf5", ".keras", ".pb", ".pbtxt"};
  return std::ranges::any_of(kExtensions, [&](const char* end) { return name.ends_with(end); });
}

template <class Test>
std::optional<std::string> only_model(const Folder& folder, std::vector<std::string> names,
                                      const Test& is_model) {
  std::erase_if(names, [&](const std::string& name) { return !is_model(name); });
  if (names.size() > 1) {
    const std::string path = folder.path().string();
    blame(path, Code::kBadFile, "{} holds {} models; {}name one, such as {}", path, names.size(),
          folder.is_on_disk() ? "" : "unpack it and ", (folder.path() / names.front()).string());
  }
  return names.empty() ? std::nullopt : std::optional(names.front());
}

}  // namespace

std::optional<std::string> find_model(const Folder& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "model.json"}) {
    if (folder.has(name)) return name;
  }
  if (folder.has("config.json") && folder.has("model.weights.h5")) return "config.json";
  const auto [files, folders] = folder.list();
  const auto is_tfjs = [&](const std::string& name) {
    const Borrowing glance(BorrowedFiles::Purpose::kChecking);
    return describes_tfjs_model(folder.home_of(name).open(name));
  };
  if (auto name = only_model(folder, files, is_tfjs)) return name;
  if (auto name = find_meta_graph(folder)) return name;
  if (folder.has("config.json")) return "config.json";
  if (auto name = only_model(folder, files, has_model_extension)) return name;
  return files.size() == 1 && folders.empty() ? std::optional(files.front()) : std::nullopt;
}

bool describes_tfjs_model(const Bytes& file) {
  return is_json_object(file) && file.view().find("\"modelTopology\"") < file.size();
}

bool is_json_object(const Bytes& file) {
  const size_t first = file.view().find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first < file.size() && file.view()[first] == '{';
}

}  // namespace trueshape

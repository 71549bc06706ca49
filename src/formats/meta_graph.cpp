#include "formats/meta_graph.h"

#include <algorithm>

#include "base/os.h"
#include "containers/protobuf/spellings.h"
#include "formats/tensorflow_proto.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

fs::path with_suffix(fs::path prefix, std::string_view suffix) { return prefix += suffix; }

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

// The prefix that the folder's `checkpoint` file calls the latest. It often holds a path on the
// machine that wrote it, so only the last part counts.
std::optional<fs::path> latest_checkpoint(const fs::path& folder) {
  static const protobuf::Schema schema(R"(
message CheckpointState { model_checkpoint_path 1 string  all_model_checkpoint_paths 2 string*
  all_model_checkpoint_timestamps 3 double*  last_preserved_timestamp 4 double })");
  if (!is_file(folder / "checkpoint")) return std::nullopt;
  const auto state = from_text(schema["CheckpointState"], os::map_file(folder / "checkpoint"));
  const std::string_view written = state.text("model_checkpoint_path");
  return folder / written.substr(written.find_last_of("/\\") + 1);
}

std::optional<fs::path> meta_graph_in(const fs::path& folder) {
  const auto latest = latest_checkpoint(folder);
  if (latest && is_file(with_suffix(*latest, ".meta"))) return with_suffix(*latest, ".meta");
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".meta") names.push_back(entry.path().filename().string());
  }
  if (names.size() > 1) {
    std::ranges::sort(names);
    blame(folder.string(), Code::kUsage, "{} holds several checkpoints; name one of them: {}",
          folder.string(), fmt::join(names, ", "));
  }
  return names.empty() ? std::nullopt : std::optional(folder / names.front());
}

}  // namespace

std::optional<fs::path> find_meta_graph(const fs::path& path) {
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) return meta_graph_in(path);
  if (!is_file(path) && is_file(with_suffix(path, ".meta"))) return with_suffix(path, ".meta");
  const std::string extension = path.extension().string();
  const fs::path sibling = fs::path(path).replace_extension(".meta");
  const bool is_part = extension == ".index" || extension.starts_with(".data-");
  return is_part && is_file(sibling) ? std::optional(sibling) : std::nullopt;
}

tensorflow::Document read_meta_graph(const fs::path& meta_path) {
  auto document = read_proto(os::map_file(meta_path), tensorflow::Packaging::kMetaGraph);
  std::optional<fs::path> prefix = fs::path(meta_path).replace_extension();
  // A Saver that is told to write the graph once numbers only the checkpoints after it.
  if (!is_file(with_suffix(*prefix, ".index"))) prefix = latest_checkpoint(meta_path.parent_path());
  if (prefix && is_file(with_suffix(*prefix, ".index"))) {
    document.checkpoint = checkpoint::read_bundle(*prefix);
  }
  return document;
}

}  // namespace trueshape

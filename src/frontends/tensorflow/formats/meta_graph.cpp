#include "frontends/tensorflow/formats/meta_graph.h"

#include "core/base/model_files.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "io/containers/checkpoint/bundle.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

}  // namespace

// The file often holds a path on the machine that wrote it, so only the last component is used.
std::optional<std::string> latest_checkpoint(const Folder& folder) {
  static const protobuf::Schema schema(R"(
message CheckpointState { model_checkpoint_path 1 string  all_model_checkpoint_paths 2 string*
  all_model_checkpoint_timestamps 3 double*  last_preserved_timestamp 4 double })");
  if (!folder.has("checkpoint")) return std::nullopt;
  const auto state =
      from_text(schema["CheckpointState"], folder.home_of("checkpoint").open("checkpoint"));
  const std::string_view written = state.text("model_checkpoint_path");
  const std::string prefix(written.substr(written.find_last_of("/\\") + 1));
  return leaves_folder(prefix) ? std::nullopt : std::optional(prefix);
}

std::optional<std::string> find_meta_graph(const Folder& folder) {
  const auto latest = latest_checkpoint(folder);
  if (latest && folder.has(*latest + ".meta")) return *latest + ".meta";
  std::vector<std::string> names = folder.list().files;
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".meta"); });
  if (names.size() > 1) {
    const std::string path = folder.path().string();
    fail_with_cause(path, Code::kUsage, "{} holds several checkpoints; name one of them: {}", path,
                    fmt::join(names, ", "));
  }
  return names.empty() ? std::nullopt : std::optional(names.front());
}

std::optional<std::string> find_meta_graph(const Folder& folder, const std::string& name) {
  if (!folder.has(name) && folder.has(name + ".meta")) return name + ".meta";
  const std::string extension = fs::path(name).extension().string();
  const std::string sibling = fs::path(name).replace_extension(".meta").string();
  const bool is_part = extension == ".index" || extension.starts_with(".data-");
  return is_part && folder.has(sibling) ? std::optional(sibling) : std::nullopt;
}

tensorflow::Document read_meta_graph(const Folder& folder, const Bytes& file) {
  auto document = read_proto(file, tensorflow::Packaging::kMetaGraph);
  std::optional<std::string> prefix = document.path.stem().string();
  // A Saver may write the graph only once, so the checkpoint can have another prefix than the
  // graph.
  if (!folder.has(*prefix + ".index")) prefix = latest_checkpoint(folder);
  if (prefix && folder.has(*prefix + ".index")) {
    document.checkpoint = checkpoint::read_bundle(folder, *prefix);
  }
  return document;
}

}  // namespace trueshape

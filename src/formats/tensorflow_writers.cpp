#include "formats/tensorflow_writers.h"

#include <algorithm>

#include "base/output_file.h"
#include "base/output_folder.h"
#include "containers/folder.h"
#include "formats/tensorflow_proto.h"
#include "formats/tfjs_graph.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;
using tensorflow::Document;

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(Code::kBadFile, "cannot write {}: {}", folder.string(), error.message());
}

// All that a loader reads beside the graphs and variables. `fingerprint.pb` would no longer be
// true.
void copy_companions(const Document& document, const fs::path& target) {
  const Folder source = Folder::holding(document.path);
  const auto copy = [&](const std::string& name) {
    make_folder((target / name).parent_path());
    write_file(target / name, source.open(name).view());
  };
  for (const char* name : {"keras_metadata.pb", "tfhub_module.pb"}) {
    if (source.has(name)) copy(name);
  }
  for (const char* name : {"assets", "assets.extra"}) {
    std::ranges::for_each(source.files_under(name), copy);
  }
}

void write_saved_model(const Document& document, const fs::path& path) {
  OutputFolder folder(path);
  write_file(folder.staging() / "saved_model.pb", write_proto(document));
  make_folder(folder.staging() / "variables");
  if (document.checkpoint) {
    write_bundle(*document.checkpoint, folder.staging() / "variables" / "variables");
  }
  copy_companions(document, folder.staging());
  folder.commit();
}

void write_meta_graph(const Document& document, const fs::path& path) {
  std::error_code missing;
  const bool is_folder = !path.has_filename() || fs::is_directory(path, missing);
  fs::path prefix = is_folder ? path / "model" : fs::absolute(path);
  if (prefix.extension() == ".meta") prefix.replace_extension();
  const std::string name = prefix.filename().string();

  OutputFolder folder(prefix.parent_path());
  write_file(folder.staging() / (name + ".meta"), write_proto(document));
  if (document.checkpoint) write_bundle(*document.checkpoint, folder.staging() / name);
  if (is_folder) write_file(folder.staging() / "checkpoint", "model_checkpoint_path: \"model\"\n");
  folder.commit();
}

}  // namespace

void write_tensorflow(const Document& document, const fs::path& path,
                      const WeightStorage& storage) {
  switch (document.packaging) {
    case tensorflow::Packaging::kSavedModel:
      write_saved_model(document, path);
      break;
    case tensorflow::Packaging::kMetaGraph:
      write_meta_graph(document, path);
      break;
    case tensorflow::Packaging::kFrozenGraph:
      write_file(path, write_proto(document, path.string().ends_with("txt")));
      break;
    case tensorflow::Packaging::kTfjs:
      write_tfjs_graph(document, path, storage);
      break;
  }
}

}  // namespace trueshape

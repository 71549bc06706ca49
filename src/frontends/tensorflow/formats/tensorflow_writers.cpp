#include "frontends/tensorflow/formats/tensorflow_writers.h"

#include <algorithm>

#include "core/base/endings.h"
#include "core/base/output_file.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "frontends/tfjs/tfjs_graph.h"
#include "io/containers/folder.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;
using tensorflow::Document;

void copy_companions(const Document& document, const fs::path& target) {
  for (const std::string& name : document.companions.files_under("")) {
    make_folder((target / name).parent_path());
    write_file(target / name, document.companions.open(name).view());
  }
}

void write_saved_model(const Document& document, const fs::path& folder) {
  make_folder(folder / "variables");
  write_file(folder / "saved_model.pb", write_proto(document));
  if (document.checkpoint) write_bundle(*document.checkpoint, folder / "variables" / "variables");
  copy_companions(document, folder);
}

void write_meta_graph(const Document& document, const fs::path& path) {
  const bool is_folder = !path.has_filename();
  fs::path file = is_folder ? path / "model.meta" : path;
  write_file(file, write_proto(document));
  if (document.checkpoint) write_bundle(*document.checkpoint, file.replace_extension());
  if (is_folder) write_file(path / "checkpoint", "model_checkpoint_path: \"model\"\n");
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
      write_file(path, write_proto(document, known_ending(path).ends_with("txt")));
      break;
    case tensorflow::Packaging::kTfjs:
      write_tfjs_graph(document, path, storage);
      break;
  }
}

}  // namespace trueshape

#include "frontends/tensorflow/formats/saved_model.h"

#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "io/containers/checkpoint/bundle.h"

namespace trueshape {

tensorflow::Document read_saved_model(const Folder& folder, const Bytes& file) {
  auto document = read_proto(file, tensorflow::Packaging::kSavedModel);
  if (folder.has("variables/variables.index")) {
    document.checkpoint = checkpoint::read_bundle(folder, "variables/variables");
  }
  return document;
}

}  // namespace trueshape

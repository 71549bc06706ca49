#include "formats/frozen_graph.h"

#include "base/output_file.h"
#include "formats/tensorflow_proto.h"

namespace trueshape {

tensorflow::Document read_frozen_graph(const Bytes& file) {
  return read_proto(file, tensorflow::Packaging::kFrozenGraph);
}

void write_frozen_graph(const tensorflow::Document& document, const std::filesystem::path& path) {
  write_file(path, write_proto(document));
}

}  // namespace trueshape

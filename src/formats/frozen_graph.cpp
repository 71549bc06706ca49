#include "formats/frozen_graph.h"

#include "formats/tensorflow_proto.h"

namespace trueshape {

tensorflow::Document read_frozen_graph(const Bytes& file) {
  return read_proto(file, tensorflow::Packaging::kFrozenGraph);
}

}  // namespace trueshape

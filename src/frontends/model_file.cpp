#include "frontends/model_file.h"

#include "core/ir/printer.h"

namespace trueshape {

Program lower(const ModelFile& model, const LowerOptions& options) {
  Program program = model.document->lower(options);
  print_graph_after("lower", program.graph());
  return program;
}

}  // namespace trueshape

#include "api/output_keys.h"

#include "api/file_of.h"

namespace trueshape {

std::vector<std::string> structured_output_keys(const Model& model, const Options& options) {
  if (!options.outputs.empty()) return {};
  return file_of(model).document->output_keys();
}

}  // namespace trueshape

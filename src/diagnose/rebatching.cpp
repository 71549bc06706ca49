#include "diagnose/rebatching.h"

#include "diagnose/analysis.h"
#include "rewrite/convert.h"

namespace trueshape::diagnose {

std::string advise_rebatching(const Question& question, size_t input) {
  const ModelFile& model = question.model();
  const Input& port = question.declared().inputs()[input];
  const Extents own = port.declared.shape.value_or(Extents());
  std::vector<ReportedShape> shapes = input_shapes(question.declared());
  if (!model.graph() || own.empty() || own[0] <= 0 || !shapes[input] || shapes[input]->empty())
    return {};
  shapes[input]->front() = "batch";
  try {
    const Converted freed =
        convert_model(model, {.format = model.format, .part = question.options_at(shapes)});
    if (!freed.is_rebatched || !is_sound(lower(freed.model, freed.part))) return {};
  } catch (const Error&) {
    return {};
  }
  std::string sizes = to_string(shapes[input]);
  std::erase_if(sizes, [](char letter) { return letter == '[' || letter == ']' || letter == ' '; });
  return fmt::format(
      "the graph holds its batch of {} in constants; `trueshape fix --shape {}={}` frees them",
      own[0], port.name, sizes);
}

}  // namespace trueshape::diagnose

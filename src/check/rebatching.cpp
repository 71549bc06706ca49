#include "check/rebatching.h"

#include "check/analysis.h"
#include "check/samples/freed_sizes.h"
#include "convert/convert.h"

namespace trueshape::diagnose {

std::string advise_rebatching(const Question& question, size_t input) {
  const ModelFile& model = question.model();
  const Program& declared = question.declared();
  const auto batch_of = [](const Input& port) {
    const Extents own = port.declared.shape.value_or(Extents());
    return own.empty() || port.value.is_opaque() || port.value.rank() == 0 ? -1 : own[0];
  };
  const int64_t old_size = batch_of(declared.inputs()[input]);
  if (holds_layers(model.format) || old_size < 1) return {};

  const LowerOptions& part = declared.options();
  Options options{.outputs = part.outputs, .signature = part.signature, .tags = part.tags};
  std::vector<std::string> flags;
  for (const Input& port : declared.inputs()) {
    if (batch_of(port) != old_size) continue;
    std::vector<ReportedDim> shape = *reported(port.value.shape());
    shape.front() = "batch";
    std::string sizes = to_string(shape);
    std::erase_if(sizes,
                  [](char letter) { return letter == '[' || letter == ']' || letter == ' '; });
    flags.push_back(fmt::format("--shape {}={}", port.name, sizes));
    options.shapes.push_back({port.name, std::move(shape)});
  }
  try {
    const Question asked(model, options);
    const Converted freed =
        convert_model(model, {.format = model.format, .part = asked.declared().options()});
    if (!freed.is_rebatched && flags.size() == 1) return {};
    if (!is_sound(lower(freed.model, freed.part)) ||
        NewShapes(asked, freed.model, freed.part).find_limit())
      return {};
    const std::string command = fmt::format("`trueshape fix {}`", fmt::join(flags, " "));
    if (!freed.is_rebatched)
      return fmt::format("several inputs share the batch of {}; {} frees it", old_size, command);
    return fmt::format("the graph holds its batch of {} in constants; {} frees them", old_size,
                       command);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace trueshape::diagnose

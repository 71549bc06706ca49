#include "check/rebatching.h"

#include "check/analysis.h"
#include "check/samples/freed_sizes.h"
#include "convert/convert.h"
#include "core/base/suggest.h"

namespace trueshape::checking {

std::vector<Suggestion> advise_rebatching(const BoundModel& bound_model, size_t input) {
  const ModelFile& model = bound_model.model();
  const Program& declared = bound_model.declared();
  const auto batch_of = [](const Input& port) {
    const Extents own = port.declared.shape.value_or(Extents());
    return own.empty() || port.value.is_opaque() || port.value.rank() == 0 ? -1 : own[0];
  };
  const int64_t old_size = batch_of(declared.inputs()[input]);
  if (holds_layers(model.format) || old_size < 1) return {};

  const LowerOptions& part = declared.options();
  Options options{.outputs = part.outputs, .signature = part.signature, .tags = part.tags};
  action::RunFix fix;
  for (const Input& port : declared.inputs()) {
    if (batch_of(port) != old_size) continue;
    std::vector<ReportedDim> shape = *reported(port.value.shape());
    shape.front() = "batch";
    fix.shapes.push_back({port.name, shape});
    options.shapes.push_back({port.name, std::move(shape)});
  }
  try {
    const BoundModel asked(model, options);
    const Converted freed =
        convert_model(model, {.format = model.format, .part = asked.declared().options()});
    if (!freed.is_rebatched && fix.shapes.size() == 1) return {};
    if (!has_no_errors(lower(freed.model, freed.part)) ||
        NewShapes(asked, freed.model, freed.part).find_limit())
      return {};
    const char* phrase = freed.is_rebatched
                             ? "the graph holds its batch of {} in constants; {} frees them"
                             : "several inputs share the batch of {}; {} frees it";
    return {certain(suggest(phrase, std::to_string(old_size), fix))};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace trueshape::checking

#include "diff/port_order.h"

#include "core/base/fail.h"
#include "frontends/registry/formats.h"

namespace trueshape::checking {
namespace {

using Names = std::vector<std::string>;

bool is_called_by_position(const ModelFile& model) {
  return model_format(model.format).is_called_by_position;
}

Names names_of(const auto& ports) {
  Names names;
  for (const Port& port : ports)
    names.push_back(port.name.substr(0, port.name.size() - (port.name.ends_with(":0") ? 2 : 0)));
  return names;
}

Names structured_keys_of(const BoundModel& bound_model) {
  const bool has_own_outputs = bound_model.declared().options().outputs.empty();
  return has_own_outputs ? bound_model.model().document->output_keys() : Names();
}

}  // namespace

std::vector<Finding> find_reordered_ports(const BoundModel& first, const BoundModel& second) {
  std::vector<Finding> findings;
  if (!is_called_by_position(first.model()) || !is_called_by_position(second.model()))
    return findings;
  const auto compare = [&](std::string_view what, const Names& ours, const Names& theirs) {
    if (ours == theirs || !std::ranges::is_permutation(ours, theirs)) return;
    const std::string& moved = *std::ranges::mismatch(ours, theirs).in1;
    findings.push_back({
        .code = Code::kOutputsDiffer,
        .message = fmt::format("the {} have changed places: {} has [{}], and {} has [{}]", what,
                               first.model().path.string(), fmt::join(ours, ", "),
                               second.model().path.string(), fmt::join(theirs, ", ")),
        .at = moved,
        .cause = moved,
        .help = "a program that goes by position would mix them up",
    });
  };
  compare("inputs", names_of(first.declared().inputs()), names_of(second.declared().inputs()));
  const Names ours = structured_keys_of(first);
  const Names theirs = structured_keys_of(second);
  const Names our_outputs = names_of(first.declared().outputs());
  const Names their_outputs = names_of(second.declared().outputs());
  compare("outputs", our_outputs, their_outputs);
  if (our_outputs == their_outputs) compare("names of the outputs", ours, theirs);
  return findings;
}

}  // namespace trueshape::checking

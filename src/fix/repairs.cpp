#include "fix/repairs.h"

#include "check/analysis.h"
#include "check/labels/check.h"
#include "check/targets/checks.h"
#include "convert/convert.h"
#include "core/base/fail.h"
#include "report/advice.h"

namespace trueshape::fixing {

namespace {

// Without labels, only the model's own faults are looked for.
Report check_for_repairs(const ModelFile& model, const FixOptions& options) {
  if (!has_labels(options)) return analyse(checking::BoundModel(model, options));
  const train::Task task = train::make_task(model, {.loss = options.loss}, train::Pass::kTrain);
  const train::Dataset dataset =
      dataset_from_shapes(task, options, options.samples, options.label_shapes);
  return check(task, dataset, train::Pass::kTrain);
}

// Describes the change. Empty if the action is not an edit, or if the options forbid it.
std::optional<Change> change_for(const Action& repair, const FixOptions& options) {
  const auto* use = std::get_if<action::UseLoss>(&repair);
  if (use && options.loss.empty()) return Change{"set the saved loss to " + use->loss};
  if (!train::layer_changed_by(repair) || !options.changes_layers) return std::nullopt;
  return Change{report::describe_layer_edit(repair) + "; the model now needs training", true};
}

}  // namespace

bool has_labels(const FixOptions& options) {
  return !options.samples.labels.empty() || !options.label_shapes.empty() ||
         !options.samples.label_column.empty();
}

ModelFile round_trip(Format format, const ModelFile& model, const LowerOptions& part) {
  const Converted there =
      convert_model(model, {.format = format, .part = part, .includes_optimizer = true});
  ModelFile back = format == model.format
                       ? there.model
                       : convert_model(there.model, ConversionTarget{model.format}).model;
  back.path = model.path;
  return back;
}

void apply_suggestions(ModelFile& model, const FixOptions& options, Changes& changes) {
  if (!has_labels(options) && !options.changes_layers) return;
  const auto has_actions = [](const Suggestion& one) { return !one.actions.empty(); };
  for (const Finding& finding : check_for_repairs(model, options).findings) {
    const auto chosen = std::ranges::find_if(finding.suggestions, has_actions);
    if (!holds_layers(model.format) || chosen == finding.suggestions.end()) continue;
    for (const Action& repair : chosen->actions) {
      std::optional<Change> change = change_for(repair, options);
      // Several findings may have one cause, and so the same repair.
      if (!change || std::ranges::count(changes, change->description, &Change::description) > 0)
        continue;
      train::apply_repair(repair, model);
      changes.push_back(std::move(*change));
    }
  }
}

// Repairs by a round trip through the TensorFlow.js format, since that conversion already replaces
// unsupported ops and precomputes sizes.
void repair_for_target(ModelFile& model, const FixOptions& options, Changes& changes) {
  const checking::BoundModel bound_model(model, options);
  std::vector<Finding> faults = targets::check_target(bound_model, *options.target, false).findings;
  std::erase_if(faults, [](const Finding& fault) { return fault.severity != Severity::kError; });
  if (faults.empty()) return;
  LowerOptions part = bound_model.declared().options();
  model = round_trip(
      holds_layers(model.format) ? Format::kTfjsLayersModel : Format::kTfjsGraphModel, model, part);
  for (const Finding& fault : faults) {
    changes.push_back({fmt::format("rewrote for {}, to compute the same: {}",
                                   name_of(*options.target), fault.message)});
  }
}

}  // namespace trueshape::fixing

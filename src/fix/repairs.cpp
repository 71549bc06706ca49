#include "fix/repairs.h"

#include "check/labels/check.h"
#include "check/targets/judge.h"
#include "convert/convert.h"
#include "core/base/fail.h"

namespace trueshape::repair {

ModelFile by_way_of(Format format, const ModelFile& model, const LowerOptions& part) {
  const Converted there =
      convert_model(model, {.format = format, .part = part, .includes_optimizer = true});
  ModelFile back = format == model.format
                       ? there.model
                       : convert_model(there.model, ConversionTarget{model.format}).model;
  back.path = model.path;
  return back;
}

void repair_for_labels(ModelFile& model, const FixOptions& options, Changes& changes) {
  const train::Task task = train::make_task(model, {.loss = options.loss}, train::Pass::kTrain);
  const train::Dataset dataset =
      sketch_dataset(task, options, options.samples, options.label_shapes);
  for (const train::Repair& repair : check(task, dataset, train::Pass::kTrain).repairs) {
    const bool is_allowed = repair.changes_model() ? options.changes_layers : options.loss.empty();
    if (!holds_layers(model.format) || !is_allowed) continue;
    apply_repair(repair, model);
    changes.push_back({repair.changes_model()
                           ? fmt::format("{}; the model now needs training", repair.advice)
                           : fmt::format("set the saved loss to {}", repair.value.dump()),
                       repair.changes_model()});
  }
}

// Conversion for TensorFlow.js already writes only what that has, with the sizes worked out.
void repair_for_target(ModelFile& model, const FixOptions& options, Changes& changes) {
  const diagnose::Question question(model, options);
  std::vector<Finding> faults = targets::judge(question, *options.target, false).findings;
  std::erase_if(faults, [](const Finding& fault) { return fault.severity != Severity::kError; });
  if (faults.empty()) return;
  LowerOptions part = question.declared().options();
  model = by_way_of(holds_layers(model.format) ? Format::kTfjsLayersModel : Format::kTfjsGraphModel,
                    model, part);
  for (const Finding& fault : faults) {
    changes.push_back({fmt::format("rewrote for {}, to compute the same: {}",
                                   name_of(*options.target), fault.message)});
  }
}

}  // namespace trueshape::repair
